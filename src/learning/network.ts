// The family that policy, dynamics and reconstructor share: convolutions down to one plane, as a description has them.
import { z } from 'zod';
import * as tf from '@tensorflow/tfjs';
import { convolve, leakyRelu, mixRows, norm, type Random, rowsOf, sizeOf } from '../compute/index.js';
import { activation, kernel, layers } from './settings.js';

const LEAST_SIZE = 1e-12;

const ACTIVATE = {
  'leaky-relu': (sum: tf.Tensor) => leakyRelu(sum, 0.01),
  relu: (sum: tf.Tensor) => tf.relu(sum),
  tanh: (sum: tf.Tensor) => tf.tanh(sum),
  sigmoid: (sum: tf.Tensor) => tf.sigmoid(sum),
};

/** What a description leaves out is as in the published PO4AO networks. */
export const formSchema = z.object({ layers, kernel, activation }).partial();
export type Form = z.infer<typeof formSchema>;
const PUBLISHED_FORM: Required<Form> = { layers: 3, kernel: 3, activation: 'leaky-relu' };

/** Only what differs from that, so that a file which needs nothing else can be read by every release. */
export function formOf(form: Form): Form {
  const keys = formSchema.keyof().options.filter((key) => form[key] !== undefined && form[key] !== PUBLISHED_FORM[key]);
  return Object.fromEntries(keys.map((key) => [key, form[key]]));
}

export interface Architecture extends Form {
  inputPlanes: number;
  filters: number;
  /** The side of a grid for each of whose cells the first layer has a bias, by which it knows the place in the pupil. */
  biasAcross?: number;
}

/** Filter and bias of each layer in turn. At rest they lie end to end in one array, in this order. */
export type Layers = tf.Tensor[];

export function layerShapes(architecture: Architecture): number[][] {
  const { inputPlanes, filters, biasAcross } = architecture;
  const { layers: depth, kernel: side } = { ...PUBLISHED_FORM, ...formOf(architecture) };
  const widths = [inputPlanes, ...Array.from({ length: depth - 1 }, () => filters), 1];
  return widths
    .slice(1)
    .flatMap((outputs, layer) => [
      [outputs, widths[layer], side, side],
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
  const middle = shapes.slice(4).map((_, index) => (index < 2 ? 1 : index % 2 ? 0 : Math.sqrt(6)));
  const gains = [1, architecture.biasAcross ? 0 : 1, ...middle, 0.1, 0];
  return Float32Array.from(
    shapes.flatMap((shape, index) => {
      const bound = gains[index] / Math.sqrt(sizeOf(shapes[index - (index % 2)].slice(1)));
      return Array.from({ length: sizeOf(shape) }, () => random.uniform(-bound, bound));
    }),
  );
}

export function unpack(weights: tf.Tensor | Float32Array, architecture: Architecture): Layers {
  const shapes = layerShapes(architecture);
  return tf.split(weights, shapes.map(sizeOf)).map((part, index) => tf.reshape(part, shapes[index]));
}

/**
 * The same function, with each hidden channel's filter and bias brought to about one size, so that 8 bits serve all
 * alike. A ReLU lets the next layer take the factor back, and a power of two changes no digit.
 */
export function evened(weights: Float32Array, architecture: Architecture): Float32Array {
  if (!(architecture.activation ?? PUBLISHED_FORM.activation).endsWith('relu')) return weights;
  const [result, shapes] = [weights.slice(), layerShapes(architecture)];
  let end = 0;
  const parts = shapes.map((shape) => result.subarray(end, (end += sizeOf(shape))));
  for (let layer = 0; layer + 2 < parts.length; layer += 2) {
    const [channels, , side] = shapes[layer];
    const [filters, biases] = [0, 1].map((part) => rowsOf(parts[layer + part], parts[layer + part].length / channels));
    const factors = filters.map((filter, channel) => {
      const size = Math.hypot(norm(filter), norm(biases[channel]) / Math.sqrt(biases[channel].length));
      return size > LEAST_SIZE ? 2 ** Math.round(Math.log2(size)) : 1;
    });
    for (const rows of [filters, biases])
      rows.forEach((row, channel) => row.set(mixRows([row], [1 / factors[channel]])));
    parts[layer + 2].forEach(
      (weight, index, next) => (next[index] = weight * factors[Math.floor(index / side ** 2) % channels]),
    );
  }
  return result;
}

export const addBias = (planes: tf.Tensor, bias: tf.Tensor): tf.Tensor =>
  tf.add(planes, bias.rank === 1 ? tf.reshape(bias, [-1, 1, 1]) : bias);

/** The rest of the network, for callers that assemble the first layer's sum themselves. */
export function afterFirstLayer(layers: Layers, firstSum: tf.Tensor, form: Form): tf.Tensor {
  const activate = ACTIVATE[form.activation ?? PUBLISHED_FORM.activation];
  let sum = firstSum;
  for (let filter = 2; filter < layers.length; filter += 2)
    sum = addBias(convolve(activate(sum), layers[filter]), layers[filter + 1]);
  return sum;
}

export function forward(layers: Layers, planes: tf.Tensor, form: Form): tf.Tensor {
  return afterFirstLayer(layers, addBias(convolve(planes, layers[0]), layers[1]), form);
}
