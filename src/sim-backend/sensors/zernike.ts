// A Zernike sensor: a small disc in the focal plane delays the star's core by a quarter of a wave.
// Only the disc is transformed, so the image is the field itself plus (i - 1) times the wave b that the disc passes.
import * as tf from '@tensorflow/tfjs';
import { coverage } from '../../optics/index.js';
import { binned, centres, eachPart, fourierTransform, intensityOf } from '../field.js';
import { binningProblem, onePupil, type Sensor, type SensorOptics } from './sensor.js';

const SAMPLES_PER_LAMBDA_OVER_D = 36;

const marginOf = ({ marginPixels, zernikeBinning }: SensorOptics): number => marginPixels * zernikeBinning;

export const zernike: Sensor = {
  problem: (optics) => binningProblem(optics, 'zernikeBinning'),

  describe({ pupilPixels, zernikeBinning, marginPixels }) {
    const diameter = pupilPixels / zernikeBinning;
    return { ...onePupil(diameter + 2 * marginPixels, diameter), signal: 'pixels' };
  },

  workspace: (optics) => 12 * (optics.pupilPixels + 2 * marginOf(optics)) ** 2,

  intensity(field, optics) {
    const { pupilPixels: pixels, zernikeDot: dot } = optics;
    const [samples, margin] = [Math.ceil(SAMPLES_PER_LAMBDA_OVER_D * Math.max(1, dot)), marginOf(optics)];
    const frequencies = centres(samples, dot / samples);
    const weights = coverage(samples, (y, x) => y * y + x * x <= 0.25).map(
      (share) => share * (dot / samples / pixels) ** 2,
    );
    const disc = tf.tensor(weights, [samples, samples]);
    const core = eachPart(fourierTransform(field, centres(pixels, 1 / pixels), frequencies), (part) =>
      tf.mul(part, disc),
    );
    // With the positions negated, the transform is the inverse one.
    const b = fourierTransform(core, frequencies, centres(pixels + 2 * margin, -1 / pixels));
    const direct = eachPart(field, (part) =>
      tf.pad(part, [
        [margin, margin],
        [margin, margin],
      ]),
    );
    const image = {
      real: tf.sub(direct.real, tf.add(b.real, b.imaginary)),
      imaginary: tf.add(direct.imaginary, tf.sub(b.real, b.imaginary)),
    };
    return binned(intensityOf(image), optics.zernikeBinning);
  },
};
