// The simulated mirror's shape, as the pupil sees it: registered, with its own influence, gains and dead actuators.
import * as tf from '@tensorflow/tfjs';
import { Random } from '../compute/index.js';
import type { MirrorDescription } from '../hal/index.js';
import { gridPoints, onPupil, type Registration, separableSurface } from '../optics/index.js';
import { centres } from './field.js';
import { measuredInfluence } from './influence-file.js';
import type { SimulatorSettings } from './settings.js';

// The far tail of a Gaussian would become denormal in float32 products, which are a hundred times slower.
const LEAST_EXPONENT = -20;

/**
 * An influence function is a sum of terms, each a profile along y times one along x. A turned grid does not
 * separate, but each of its actuators then still does. Both are [pupil pixels, terms × places].
 */
export interface Profiles {
  alongY: tf.Tensor;
  alongX: tf.Tensor;
}

/** `offsets` are [pupil pixels, places] along y and along x, in the mirror's pitches. `weights` is [terms]. */
export function gaussianProfiles(offsets: tf.Tensor[], couplings: number[], weights: tf.Tensor): Profiles {
  const [pixels] = offsets[0].shape;
  const exponents = tf.tensor(couplings.map(Math.log), [1, couplings.length, 1]);
  const [alongY, alongX] = offsets.map((offset) =>
    tf.exp(tf.maximum(tf.mul(tf.reshape(tf.square(offset), [pixels, 1, -1]), exponents), LEAST_EXPONENT)),
  );
  return {
    alongY: tf.reshape(tf.mul(alongY, tf.reshape(weights, [1, -1, 1])), [pixels, -1]),
    alongX: tf.reshape(alongX, [pixels, -1]),
  };
}

/** `heights` has one value for each place. */
export function surfaceOf(heights: tf.Tensor, { alongY, alongX }: Profiles): tf.Tensor {
  const row = tf.reshape(heights, [1, -1]);
  const byTerm = Array.from({ length: alongY.shape[1]! / row.size }, () => row);
  return tf.matMul(tf.mul(alongY, tf.concat(byTerm, 1)), alongX, false, true);
}

export const withQuadraticTerm = (heightsNm: tf.Tensor, perUm: tf.Tensor | number): tf.Tensor =>
  tf.add(heightsNm, tf.mul(tf.square(heightsNm), tf.div(perUm, 1000)));

/** The centres of the pupil's pixels along either axis, in pitches. */
export const pixelPitches = (pupilPixels: number, across: number): number[] =>
  centres(pupilPixels, (across - 1) / pupilPixels);

export function registrationOf(settings: SimulatorSettings, isOnSky: boolean): Registration {
  const { mirrorShiftPitches: shift, flexurePitches: flexure } = settings;
  return {
    isFlipped: settings.mirrorFlipped,
    turnDeg: settings.mirrorRotationDeg,
    scale: settings.mirrorScale,
    shiftPitches: isOnSky ? [shift[0] + flexure[0], shift[1] + flexure[1]] : shift,
  };
}

function gainsOf({ geometry: { actuatorMap, actuatorsAcross } }: MirrorDescription, settings: SimulatorSettings) {
  const dead = settings.deadActuators.map(([y, x]) => y * actuatorsAcross + x);
  // Of the mirror, and so the same for every seed.
  const scatter = new Random(0, 'actuator gains').normals(actuatorMap.length, settings.gainScatter);
  return scatter.map((error, cell) =>
    dead.includes(cell) ? 0 : actuatorMap[cell] * (settings.actuatorGains.at(cell) ?? 1) * (1 + error),
  );
}

/** From a command on the grid to wavefront path in nm, [pupil pixels, pupil pixels]. */
export function mirrorPath(
  command: tf.Tensor,
  mirror: MirrorDescription,
  settings: SimulatorSettings,
  registration: Registration,
): tf.Tensor {
  const { pupilPixels, influence, influenceFile, quadraticPerUm } = settings;
  const { actuatorsAcross: across, coupling } = mirror.geometry;
  const linear = tf.mul(tf.clipByValue(command, mirror.strokeMin, mirror.strokeMax), mirror.unitNm);
  const heights = tf.mul(
    quadraticPerUm === 0 ? linear : withQuadraticTerm(linear, quadraticPerUm),
    tf.tensor(gainsOf(mirror, settings), [across, across]),
  );

  // An unturned grid separates, and needs a profile only for each of its rows and columns.
  const isUpright = registration.turnDeg === 0;
  const points = gridPoints(across).filter(([y, x]) => !isUpright || y === x);
  const offsets = [0, 1].map((axis) =>
    pixelPitches(pupilPixels, across).map((pixel) =>
      points.map((point) => (pixel - onPupil(registration, point)[axis]) / registration.scale),
    ),
  );
  const terms = influence.length > 0 ? influence : [{ coupling, weight: 1 }];
  const profiles = influenceFile
    ? measuredInfluence(influenceFile, offsets, registration)
    : gaussianProfiles(
        offsets.map((offset) => tf.tensor(offset)),
        terms.map((term) => term.coupling),
        tf.tensor(terms.map(({ weight }) => weight)),
      );
  if (!isUpright) return surfaceOf(heights, profiles);
  const [alongY, alongX] = [profiles.alongY, profiles.alongX].map((all) => tf.split(all, all.shape[1]! / across, 1));
  return alongY.map((_, term) => separableSurface(heights, alongY[term], alongX[term])).reduce((a, b) => tf.add(a, b));
}
