// The simulator's lamp and pyramid as a function of what is unknown about a bench, and its gradient.
import * as tf from '@tensorflow/tfjs';
import {
  defineProgram,
  joinRows,
  mapValues,
  type Matrix,
  matrixOf,
  type Program,
  symmetricEigen,
  toFloat32,
} from '../compute/index.js';
import { gridPoints, smoothAnnulus } from '../optics/index.js';
import {
  gaussianProfiles,
  nollModes,
  phasor,
  pixelPitches,
  pyramidCamera,
  sensorOptics,
  type SimulatedBenchSettings,
  surfaceOf,
  telescopePupil,
  withQuadraticTerm,
} from '../sim-backend/index.js';

export const FRAMES_PER_STEP = 4;
export const STATIC_MODES = 65;
// The Gaussians that make up an influence function, by their width over the described one's.
const WIDTHS = [0.55, 0.75, 1, 1.4, 2];
// Holds the gains of actuators that the lamp hardly lights near 1.
const GAIN_PRIOR = 0.01;
// Of the mean pixel. Under a square root it keeps read noise in the dark from ruling the loss.
const PEDESTAL = 0.1;

export type Unknown =
  'pupils' | 'obstruction' | 'turn' | 'scale' | 'shift' | 'influence' | 'gains' | 'quadratic' | 'staticNm';
export type Unknowns = Record<Unknown, Float32Array>;

/**
 * The Gaussians overlap too much to be fitted as they are. Each column of `mixes` is a sum of them, and those sums are
 * orthogonal. `described` is the described influence function in their terms.
 */
export function influenceBasis(coupling: number): { couplings: number[]; mixes: Matrix; described: Float32Array } {
  const { values, vectors } = symmetricEigen(
    matrixOf(WIDTHS.length, WIDTHS.length, (i, j) => 2 / (WIDTHS[i] ** -2 + WIDTHS[j] ** -2)),
  );
  return {
    couplings: WIDTHS.map((width) => coupling ** (width ** -2)),
    mixes: vectors.transpose().divRowVector(values.map(Math.sqrt)),
    described: Float32Array.from(values, (value, mix) => Math.sqrt(value) * vectors.get(mix, WIDTHS.indexOf(1))),
  };
}

export const stabilised = (frames: tf.Tensor): tf.Tensor => tf.sqrt(tf.add(frames, PEDESTAL));

export interface FitSetup {
  twin: SimulatedBenchSettings;
  isFlipped: boolean;
  wavelengthNm: number;
  /** 1 for each pixel that is compared. */
  mask: Float32Array;
}

/** [frames, pixels], each with a mean of 1 within the mask. `turn` is in radians, and `heightsNm` is [frames, cells]. */
function lampFrames(
  { twin, isFlipped, wavelengthNm, mask }: FitSetup,
  unknowns: Record<Unknown, tf.Tensor>,
  heightsNm: tf.Tensor,
): tf.Tensor {
  const [{ pupilPixels }, { actuatorsAcross: across, coupling }] = [twin.simulator, twin.mirror];
  const points = gridPoints(across);
  const [y, x] = [points.map((point) => point[0]), points.map((point) => (isFlipped ? -point[1] : point[1]))].map(
    (line) => tf.tensor([line]),
  );
  const [sin, cos] = [tf.sin(unknowns.turn), tf.cos(unknowns.turn)];
  const turned = [tf.add(tf.mul(y, cos), tf.mul(x, sin)), tf.sub(tf.mul(x, cos), tf.mul(y, sin))];
  const pixels = tf.tensor(pixelPitches(pupilPixels, across), [pupilPixels, 1]);
  const offsets = tf
    .split(unknowns.shift, 2)
    .map((shift, axis) => tf.sub(tf.div(tf.sub(pixels, shift), unknowns.scale), turned[axis]));
  const { couplings, mixes } = influenceBasis(coupling);
  const weights = tf.matMul(
    tf.tensor(toFloat32(mixes), [mixes.rows, mixes.columns]),
    tf.reshape(unknowns.influence, [-1, 1]),
  );
  const profiles = gaussianProfiles(offsets, couplings, weights);

  const modes = tf.tensor(joinRows(nollModes(telescopePupil(twin), STATIC_MODES + 1)), [
    STATIC_MODES,
    pupilPixels ** 2,
  ]);
  const aberration = tf.reshape(tf.matMul(tf.reshape(unknowns.staticNm, [1, -1]), modes), [pupilPixels, pupilPixels]);
  const radii = tf.tensor(
    gridPoints(pupilPixels).map((point) => Math.hypot(...point)),
    aberration.shape,
  );
  const unobstructed = tf.clipByValue(tf.add(tf.sub(radii, tf.mul(unknowns.obstruction, pupilPixels / 2)), 0.5), 0, 1);
  const amplitude = tf.mul(tf.tensor(smoothAnnulus(pupilPixels, 0), aberration.shape), unobstructed);
  const camera = pyramidCamera(sensorOptics(twin.simulator), tf.reshape(unknowns.pupils, [4, 3]));
  const compared = tf.tensor(mask, [1, mask.length]);
  const heights = tf.mul(withQuadraticTerm(heightsNm, unknowns.quadratic), unknowns.gains);
  const frames = tf.split(heights, FRAMES_PER_STEP).map((height) => {
    const phase = tf.mul(tf.add(surfaceOf(height, profiles), aberration), (2 * Math.PI) / wavelengthNm);
    const frame = tf.mul(tf.reshape(camera(phasor(phase, amplitude)), [1, -1]), compared);
    return tf.div(frame, tf.div(tf.sum(frame), tf.sum(compared)));
  });
  return tf.concat(frames);
}

export interface FitPrograms {
  render: Program<Unknown | 'heightsNm', 'frames'>;
  /** By each unknown. `frames` are as `render` gives them. */
  gradient: Program<Unknown | 'heightsNm' | 'frames', Unknown>;
}

export function fitPrograms(setup: FitSetup, start: Unknowns): FitPrograms {
  const names = Object.keys(start) as Unknown[];
  const shapes = { ...mapValues(start, ({ length }) => [length]), heightsNm: [FRAMES_PER_STEP, start.gains.length] };
  const named = (values: tf.Tensor[]) => mapValues(start, (_, name) => values[names.indexOf(name)]);
  return {
    render: defineProgram(shapes, (inputs) => ({ frames: lampFrames(setup, inputs, inputs.heightsNm) })),
    gradient: defineProgram({ ...shapes, frames: [FRAMES_PER_STEP, setup.mask.length] }, (inputs) => {
      const loss = (...values: tf.Tensor[]): tf.Tensor => {
        const unknowns = named(values);
        const misfit = tf.sub(stabilised(lampFrames(setup, unknowns, inputs.heightsNm)), stabilised(inputs.frames));
        const prior = tf.mul(tf.sum(tf.square(tf.sub(unknowns.gains, 1))), GAIN_PRIOR / start.gains.length);
        return tf.add(tf.div(tf.sum(tf.square(misfit)), tf.mul(tf.sum(inputs.frames), 0.1)), prior);
      };
      return named(
        tf.grads(loss)(
          names.map((name) => inputs[name]),
          tf.scalar(1),
        ),
      );
    }),
  };
}
