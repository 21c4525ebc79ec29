// The science camera's optics.
import * as tf from '@tensorflow/tfjs';
import { amplitudeOf, centres, eachPart, type Field, fourierTransform, intensityOf, type Pupil } from './field.js';

export const SAMPLES_PER_LAMBDA_OVER_D = 2;

/** Twice as wide as the region that the mirror corrects. */
export const scienceImagePixels = (actuatorsAcross: number): number =>
  2 * SAMPLES_PER_LAMBDA_OVER_D * (actuatorsAcross - 1);

const total = (part: tf.Tensor): tf.Tensor => tf.sum(tf.sum(part, 0));

/** On the axis, so tip and tilt count, and the mean over frames is the long-exposure Strehl ratio. */
export function strehlRatio(field: Field, { area }: Pupil): tf.Tensor {
  return tf.div(intensityOf(eachPart(field, total)), area ** 2);
}

/** The point-spread function, over the peak of a flat wave's. The axis is pixel [side / 2][side / 2]. */
export function focalImage(field: Field, { pixels, area }: Pupil, side: number): tf.Tensor {
  const frequencies = Array.from({ length: side }, (_, pixel) => (pixel - side / 2) / SAMPLES_PER_LAMBDA_OVER_D);
  return tf.div(intensityOf(fourierTransform(field, centres(pixels, 1 / pixels), frequencies)), area ** 2);
}

/** An ideal coronagraph takes away the part of the field that is a flat wave. */
export function behindCoronagraph(field: Field, pupil: Pupil): Field {
  const flatWave = amplitudeOf(pupil);
  return eachPart(field, (part) => tf.sub(part, tf.mul(flatWave, tf.div(total(tf.mul(part, flatWave)), pupil.flux))));
}
