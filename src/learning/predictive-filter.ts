// One mode's linear law of control: a weight on its newest observation, and on a few smoothed pasts of six series.
// The series are the mode's own observation and action, and the slopes of both along y and x, which show the wind.
import { inner } from '../compute/index.js';

/** Each series passes a row of first-order lags. Three reach back a dozen frames, where plain delays would take twelve weights. */
const OWN_POLES = [0, 0, 0.5, 0.7, 0.8, 0.85];
const SLOPE_POLES = [0.5, 0.7, 0.85];
const POLES = [OWN_POLES, OWN_POLES, SLOPE_POLES, SLOPE_POLES, SLOPE_POLES, SLOPE_POLES];

export const SERIES = POLES.length;
export const [OBSERVATION, ACTION] = [0, 1];
/** The newest observation, and then the lags of each series in turn. */
export const FEATURES = 1 + POLES.flat().length;

// The sensor may be blind or in lock. It is not held to more, or a saturated one could never get the gain that it needs.
const OPTICAL_GAINS = [0, 0.7];
const RINGING_FRAMES = 32;
const SILENCE = 1e-6;

/** Moves one mode's features on by a frame. Its series' newest values lie `stride` apart in `newest`, from `first` on. */
export function advance(features: Float64Array, newest: ArrayLike<number>, first = 0, stride = 1): void {
  for (let series = 0, start = 1; series < SERIES; start += POLES[series++].length) {
    const poles = POLES[series];
    for (let lag = poles.length - 1; lag >= 0; lag--) {
      const input = lag === 0 ? newest[first + series * stride] : features[start + lag - 1];
      features[start + lag] = input + poles[lag] * (features[start + lag] - input);
    }
  }
}

export interface ModalLoop {
  leak: number;
  delayFrames: number;
}

/** Whether the mode's answer to an impulse dies away. What its neighbours add through the slopes is left out. */
export function isStable(weights: Float64Array, { leak, delayFrames }: ModalLoop): boolean {
  return OPTICAL_GAINS.every((opticalGain) => {
    const [features, newest] = [new Float64Array(FEATURES), new Float64Array(SERIES)];
    const [corrections, energies] = [[0], [0, 0, 0]];
    for (let frame = 0; frame < energies.length * RINGING_FRAMES; frame++) {
      const seen = frame < delayFrames ? 0 : corrections[frame + 1 - delayFrames];
      features[0] = newest[OBSERVATION] = Number(frame === 0) - opticalGain * seen;
      newest[ACTION] = inner(weights, features);
      advance(features, newest);
      corrections.push(leak * corrections[frame] + newest[ACTION]);
      energies[Math.floor(frame / RINGING_FRAMES)] += newest[ACTION] ** 2;
    }
    return energies[2] <= energies[1] + SILENCE;
  });
}
