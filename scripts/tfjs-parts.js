// What the bundle has in place of `@tensorflow/tfjs`: no layers, converter, data or WebGL.
import '@tensorflow/tfjs-backend-cpu/dist/index.js';
import '@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops.js';
import '@tensorflow/tfjs-core/dist/register_all_gradients.js';

export * from '@tensorflow/tfjs-core/dist/index.js';
