// The one architecture that policy, dynamics and reconstructor share: 3 × 3 convolutions down to one plane.
import * as tf from '@tensorflow/tfjs';
import { convolve, leakyRelu, type Random, sizeOf } from '../compute/index.js';

const NEGATIVE_SLOPE = 0.01;

export interface Architecture {
  inputPlanes: number;
  filters: number;
  /** Three unless it is given. */
  layers?: number;
  /** The side of a grid for each of whose cells the first layer has a bias, by which it knows the place in the pupil. */
  biasAcross?: number;
}

/** Filter and bias of each layer in turn. At rest they lie end to end in one array, in this order. */
export type Layers = tf.Tensor[];

export function layerShapes({ inputPlanes, filters, layers = 3, biasAcross }: Architecture): number[][] {
  const widths = [inputPlanes, ...Array.from({ length: layers - 1 }, () => filters), 1];
  return widths
    .slice(1)
    .flatMap((outputs, layer) => [
      [outputs, widths[layer], 3, 3],
      layer === 0 && biasAcross ? [outputs, biasAcross, biasAcross] : [outputs],
    ]);
}

export function weightCount(architecture: Architecture): number {
  return layerShapes(architecture).reduce((count, shape) => count + sizeOf(shape), 0);
}

/**
 * PyTorch's default, but with a small last layer, so that an untrained policy barely moves the mirror.
 * Layers beyond three have He's, or the signal would fade.
 */
export function initialWeights(architecture: Architecture, random: Random): Float32Array {
  const shapes = layerShapes(architecture);
  const deeper = shapes.slice(6).map((_, index) => (index % 2 ? 0 : Math.sqrt(6)));
  const gains = [1, architecture.biasAcross ? 0 : 1, 1, 1, ...deeper, 0.1, 0];
  return Float32Array.from(
    shapes.flatMap((shape, index) => {
      const bound = gains[index] / Math.sqrt(9 * shapes[index - (index % 2)][1]);
      return Array.from({ length: sizeOf(shape) }, () => random.uniform(-bound, bound));
    }),
  );
}

export function unpack(weights: tf.Tensor | Float32Array, architecture: Architecture): Layers {
  const shapes = layerShapes(architecture);
  return tf.split(weights, shapes.map(sizeOf)).map((part, index) => tf.reshape(part, shapes[index]));
}

export const addBias = (planes: tf.Tensor, bias: tf.Tensor): tf.Tensor =>
  tf.add(planes, bias.rank === 1 ? tf.reshape(bias, [-1, 1, 1]) : bias);

/** The rest of the network, for callers that assemble the first layer's sum themselves. */
export function afterFirstLayer(layers: Layers, firstSum: tf.Tensor): tf.Tensor {
  let sum = firstSum;
  for (let filter = 2; filter < layers.length; filter += 2)
    sum = addBias(convolve(leakyRelu(sum, NEGATIVE_SLOPE), layers[filter]), layers[filter + 1]);
  return sum;
}

export function forward(layers: Layers, planes: tf.Tensor): tf.Tensor {
  return afterFirstLayer(layers, addBias(convolve(planes, layers[0]), layers[1]));
}
