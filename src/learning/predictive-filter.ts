// One mode's linear law of control: a weight on its newest observation, and on a few smoothed pasts of six series.
// The series are the mode's own observation and action, and the slopes of both along y and x, which show the wind.
import { inner } from '../compute/index.js';

/** Each series passes a row of first-order lags. Three reach back a dozen frames, where plain delays would take twelve weights. */
const OWN_POLES = Float64Array.of(0, 0, 0.5, 0.7, 0.8, 0.85);
const SLOPE_POLES = Float64Array.of(0.5, 0.7, 0.85);
const POLES = [OWN_POLES, OWN_POLES, SLOPE_POLES, SLOPE_POLES, SLOPE_POLES, SLOPE_POLES];

export const SERIES = POLES.length;
export const [OBSERVATION, ACTION] = [0, 1];
/** The newest observation, and then the lags of each series in turn. */
export const FEATURES = POLES.reduce((count, { length }) => count + length, 1);

// The sensor may be blind or in lock. It is not held to more, or a saturated one could never get the gain that it needs.
const OPTICAL_GAINS = [0, 0.7];
const RINGING_FRAMES = 32;
const SILENCE = 1e-6;

/** One series' lags, which start at `start`, take its newest value. Returns where they end. */
function shift(features: Float64Array, start: number, poles: Float64Array, newest: number): number {
  let input = newest;
  for (let lag = 0; lag < poles.length; lag++) {
    const before = features[start + lag];
    features[start + lag] = input + poles[lag] * (before - input);
    input = before;
  }
  return start + poles.length;
}

/** Moves one mode's features on by a frame. `series` is [series, mode]. */
export function advance(features: Float64Array, series: Float32Array, mode: number): void {
  const modes = series.length / SERIES;
  for (let index = 0, start = 1; index < SERIES; index++)
    start = shift(features, start, POLES[index], series[index * modes + mode]);
}

export interface ModalLoop {
  leak: number;
  delayFrames: number;
}

/** Whether the mode's answer to an impulse dies away. What its neighbours add through the slopes is left out. */
export function isStable(weights: Float64Array, { leak, delayFrames }: ModalLoop): boolean {
  return OPTICAL_GAINS.every((opticalGain) => {
    const features = new Float64Array(1 + 2 * OWN_POLES.length);
    const [corrections, energies] = [[0], [0, 0, 0]];
    for (let frame = 0; frame < energies.length * RINGING_FRAMES; frame++) {
      const seen = frame < delayFrames ? 0 : corrections[frame + 1 - delayFrames];
      features[0] = Number(frame === 0) - opticalGain * seen;
      const action = inner(features, weights);
      shift(features, shift(features, 1, OWN_POLES, features[0]), OWN_POLES, action);
      corrections.push(leak * corrections[frame] + action);
      energies[Math.floor(frame / RINGING_FRAMES)] += action * action;
    }
    return energies[2] <= energies[1] + SILENCE;
  });
}
