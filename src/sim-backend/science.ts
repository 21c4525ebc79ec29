// The science camera's optics.
import * as tf from '@tensorflow/tfjs';
import type { Field } from './field.js';

/** On the axis, so tip and tilt count, and the mean over frames is the long-exposure Strehl ratio. */
export function strehlRatio({ real, imaginary }: Field, litPixels: number): tf.Tensor {
  const total = (part: tf.Tensor): tf.Tensor => tf.sum(tf.sum(part, 0));
  return tf.div(tf.add(tf.square(total(real)), tf.square(total(imaginary))), litPixels ** 2);
}
