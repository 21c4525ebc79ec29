// The science camera's optics.
import * as tf from '@tensorflow/tfjs';
import type { Field } from './field.js';

export const SAMPLES_PER_LAMBDA_OVER_D = 2;

/** Twice as wide as the region that the mirror corrects. */
export const scienceImagePixels = (actuatorsAcross: number): number =>
  2 * SAMPLES_PER_LAMBDA_OVER_D * (actuatorsAcross - 1);

const total = (part: tf.Tensor): tf.Tensor => tf.sum(tf.sum(part, 0));
const intensity = ({ real, imaginary }: Field): tf.Tensor => tf.add(tf.square(real), tf.square(imaginary));

/** On the axis, so tip and tilt count, and the mean over frames is the long-exposure Strehl ratio. */
export function strehlRatio({ real, imaginary }: Field, litPixels: number): tf.Tensor {
  return tf.div(intensity({ real: total(real), imaginary: total(imaginary) }), litPixels ** 2);
}

/** The point-spread function, over the peak of a flat wave's. The axis is pixel [side / 2][side / 2]. */
export function focalImage(field: Field, litPixels: number, side: number): tf.Tensor {
  const [pixels] = field.real.shape;
  const angles = Array.from({ length: side * pixels }, (_, entry) => {
    const frequency = (Math.floor(entry / pixels) - side / 2) / SAMPLES_PER_LAMBDA_OVER_D;
    return (2 * Math.PI * frequency * ((entry % pixels) - (pixels - 1) / 2)) / pixels;
  });
  const [cos, sin] = [Math.cos, Math.sin].map((part) => tf.tensor(angles.map(part), [side, pixels]));
  // Transforms along rows and transposes, so that twice over it is the whole transform.
  const halfTransform = ({ real, imaginary }: Field): Field => ({
    real: tf.add(tf.matMul(cos, real, false, true), tf.matMul(sin, imaginary, false, true)),
    imaginary: tf.sub(tf.matMul(cos, imaginary, false, true), tf.matMul(sin, real, false, true)),
  });
  return tf.div(intensity(halfTransform(halfTransform(field))), litPixels ** 2);
}

/** An ideal coronagraph takes away the field's mean over the pupil, and with it all of a flat wave. */
export function behindCoronagraph({ real, imaginary }: Field, pupil: tf.Tensor, litPixels: number): Field {
  const withoutMean = (part: tf.Tensor): tf.Tensor => tf.sub(part, tf.mul(pupil, tf.div(total(part), litPixels)));
  return { real: withoutMean(real), imaginary: withoutMean(imaginary) };
}
