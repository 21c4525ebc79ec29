// The few compound operations that programs share, written so that they lower well.
import * as tf from '@tensorflow/tfjs';
import { isLight } from './convolution-lowering.js';

/** Convolution with zero padding, in PyTorch's layout: planes [n, channel, y, x], filter [out, in, k, k] for an odd k. */
export function convolve(planes: tf.Tensor, filter: tf.Tensor): tf.Tensor {
  const image = tf.transpose(planes, [0, 2, 3, 1]) as tf.Tensor4D;
  const taps = tf.transpose(filter, [2, 3, 1, 0]) as tf.Tensor4D;
  return tf.transpose(tf.conv2d(image, taps, 1, 'same'), [0, 3, 1, 2]);
}

/** The order of axes in which to pass one sample's hidden planes between programs. Twice over, it changes nothing. */
export const storedOrder = (channels: number): number[] => (isLight(1, channels) ? [0, 1, 2, 3] : [2, 3, 0, 1]);

/** Its gradient reads the output, not the input, so the runtime can work in place. */
export function leakyRelu(input: tf.Tensor, slope: number): tf.Tensor {
  return tf.customGrad((x, save) => {
    const value = tf.leakyRelu(x as tf.Tensor, slope);
    (save as tf.GradSaveFunc)([value]);
    return {
      value,
      gradFunc: (upstream: tf.Tensor, [output]: tf.Tensor[]) => tf.mul(upstream, tf.step(output, slope)),
    };
  })(input);
}

/** Entries `start` to `start + count` along one axis. */
export function take(tensor: tf.Tensor, axis: number, start: number, count: number): tf.Tensor {
  const begin = tensor.shape.map((_, position) => (position === axis ? start : 0));
  return tf.slice(tensor, begin, tensor.shape.with(axis, count));
}

/** Rows of a matrix, by index. Its gradient is a product, because that of `tf.gather` is a scatter, which no engine has. */
export function gatherRows(matrix: tf.Tensor, rows: number[]): tf.Tensor {
  return tf.customGrad((x) => ({
    value: tf.gather(x as tf.Tensor, tf.tensor1d(rows, 'int32')),
    gradFunc: (upstream: tf.Tensor) => {
      const picks = Array.from({ length: matrix.shape[0] }, (_, row) => rows.map((picked) => Number(picked === row)));
      return tf.matMul(tf.tensor(picks), upstream);
    },
  }))(matrix);
}
