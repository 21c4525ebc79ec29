// Keeps each 8-bit sum within its codes, and using most of them. A run in which one overflows is made again.
import { MIDDLE_CODE, MOST_CODE } from './int8-convolution.js';

const HEADROOM = 1.3;
// Each run, so that a gain remembers the peaks of the last few hundred.
const DECAY = 0.999;
// A sum that uses less of its range is too coarse to keep.
const LEAST_USED = 1 / 6;

/**
 * `peaks` holds the lowest and highest code of each sum. Says whether that run must be made again.
 * At a gain of 1 no sum can overflow, so repeats come to an end.
 */
export function adjustGains(gains: Float32Array, peaks: Float32Array, isRepeat: boolean): boolean {
  let mustRepeat = false;
  for (let layer = 0; layer < gains.length; layer++) {
    const used =
      Math.max(MIDDLE_CODE - peaks[2 * layer], peaks[2 * layer + 1] - MIDDLE_CODE) / (MOST_CODE - MIDDLE_CODE);
    const [overflows, isCoarse] = [used >= 1 && gains[layer] < 1, used > 0 && used < LEAST_USED && !isRepeat];
    mustRepeat ||= overflows || isCoarse;
    const factor = overflows ? 2 : isCoarse ? 2 * used : Math.max(DECAY, HEADROOM * used);
    if (used > 0) gains[layer] = Math.min(1, gains[layer] * factor);
  }
  return mustRepeat;
}
