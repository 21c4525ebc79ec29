import * as tf from '@tensorflow/tfjs';

/** A complex field on the pupil grid. */
export interface Field {
  real: tf.Tensor;
  imaginary: tf.Tensor;
}

export function pupilField(pathNm: tf.Tensor, pupil: tf.Tensor, wavelengthNm: number): Field {
  const phase = tf.mul(pathNm, (2 * Math.PI) / wavelengthNm);
  return { real: tf.mul(tf.cos(phase), pupil), imaginary: tf.mul(tf.sin(phase), pupil) };
}
