// A Shack-Hartmann sensor in physical optics. Each lenslet's field is transformed alone, so spots do not interfere.
import * as tf from '@tensorflow/tfjs';
import { take } from '../../compute/index.js';
import { amplitudeOf, binned, centres, fourierTransform, intensityOf, type Pupil } from '../field.js';
import { binningProblem, onePupil, type Sensor } from './sensor.js';

/** Detector pixels in one λ/d, for a lenslet of width d. */
export const SPOT_SAMPLING = 2;

// With fewer, a spot is as wide as the field that the samples can tell apart.
const LEAST_SAMPLES_PER_LENSLET = 3;

export const shackHartmann: Sensor = {
  problem(optics) {
    const { binning, spotPixels } = optics;
    if (binning < LEAST_SAMPLES_PER_LENSLET)
      return `a lenslet needs simulator.sensor.binning of at least ${LEAST_SAMPLES_PER_LENSLET} pupil pixels, not ${binning}`;
    if (spotPixels > SPOT_SAMPLING * binning)
      return `simulator.sensor.spotPixels ${spotPixels} would show each spot twice; with simulator.sensor.binning ${binning} it is at most ${SPOT_SAMPLING * binning}`;
    return binningProblem(optics, 'binning');
  },

  describe({ pupilPixels, binning, spotPixels }) {
    const side = (pupilPixels / binning) * spotPixels;
    return { ...onePupil(side, side), signal: 'centroids', spotPixels };
  },

  workspace: ({ pupilPixels }) => 8 * (SPOT_SAMPLING * pupilPixels) ** 2,

  intensity(field, { binning, spotPixels }) {
    const spots = fourierTransform(field, centres(binning, 1 / binning), centres(spotPixels, 1 / SPOT_SAMPLING));
    return tf.div(intensityOf(spots), (SPOT_SAMPLING * binning) ** 2);
  },
};

/** Without diffraction: each lenslet's mean step between lit neighbours, in nm per pupil pixel, along x then y. */
export function geometricSlopes(pathNm: tf.Tensor, pupil: Pupil, binning: number): tf.Tensor {
  const { pixels } = pupil;
  const inOneLenslet = Array.from({ length: pixels }, (_, pixel) => Number((pixel + 1) % binning !== 0));
  const slopes = [1, 0].map((axis) => {
    const next = (image: tf.Tensor): tf.Tensor =>
      tf.concat([take(image, axis, 1, pixels - 1), take(image, axis, 0, 1)], axis);
    const lit = amplitudeOf(pupil);
    const pairs = tf.mul(tf.mul(lit, next(lit)), tf.tensor(inOneLenslet, axis === 1 ? [1, pixels] : [pixels, 1]));
    return tf.div(
      binned(tf.mul(tf.sub(next(pathNm), pathNm), pairs), binning),
      tf.maximum(binned(pairs, binning), 1e-6),
    );
  });
  return tf.concat(slopes);
}
