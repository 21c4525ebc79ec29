// A constant matrix times the rows or the columns of an image. Where the image has several times as many lines as the
// matrix takes, they are sets that each meet the same matrix: interleaved rows, or runs of columns.
// A result keeps the shape of its product, since even a reshaping costs the runtime a step.
import * as tf from '@tensorflow/tfjs';

/** `start + matrix · lines`, or `start + lines · matrix`. One kernel, which spares the sum a pass over memory. */
function addProduct(start: tf.Tensor, matrix: tf.Tensor, lines: tf.Tensor, isFromLeft: boolean): tf.Tensor {
  const [a, b] = isFromLeft ? [matrix, lines] : [lines, matrix];
  const plain = { transposeA: false, transposeB: false };
  return tf.customGrad((bias) => ({
    value: tf.engine().runKernel<tf.Tensor>(tf._FusedMatMul, { a, b, bias: bias as tf.Tensor }, plain),
    gradFunc: (upstream: tf.Tensor) => [
      upstream,
      isFromLeft ? tf.matMul(matrix, upstream, true) : tf.matMul(upstream, matrix, false, true),
    ],
  }))(tf.reshape(start, [a.shape[0], -1]), lines);
}

/** The result is added to `start`, if there is one. */
export function alongY(matrix: tf.Tensor, image: tf.Tensor, start?: tf.Tensor): tf.Tensor {
  const lines = tf.reshape(image, [matrix.shape[1]!, -1]);
  return start ? addProduct(start, matrix, lines, true) : tf.matMul(matrix, lines);
}

export function alongX(matrix: tf.Tensor, image: tf.Tensor, start?: tf.Tensor): tf.Tensor {
  const [lines, turned] = [tf.reshape(image, [-1, matrix.shape[1]!]), tf.transpose(matrix)];
  return start ? addProduct(start, turned, lines, false) : tf.matMul(lines, turned);
}
