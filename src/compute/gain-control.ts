// Keeps each 8-bit sum within its codes, and using most of them. A run in which one overflows is made again.
import { MIDDLE_CODE, MOST_CODE } from './int8-convolution.js';
import { clamp } from './statistics.js';

const HEADROOM = 1.3;
// Each run, so that a gain remembers the peaks of the last few hundred.
const DECAY = 0.999;
// A sum that uses less of its range is too coarse to keep. A repeat asks more, as its gain came from a coarse sum.
const [LEAST_USED, LEAST_USED_AGAIN] = [1 / 6, 1 / 3];
const LEAST_GAIN = 2 ** -14;

/**
 * `peaks` holds the lowest and highest code of each sum, and then of its input. Says whether that run, which is the
 * frame's `pass`, must be made again. At a gain of 1 no sum can overflow, so repeats come to an end.
 */
export function adjustGains(gains: Float32Array, peaks: Float32Array, pass: number): boolean {
  let mustRepeat = false;
  for (let layer = 0; layer < gains.length; layer++) {
    const [gain, at] = [gains[layer], 4 * layer];
    const reached = Math.max(MIDDLE_CODE - peaks[at], peaks[at + 1] - MIDDLE_CODE);
    // An input of zeros says nothing of the gain that others need.
    if (reached === 0 && peaks[at + 2] === peaks[at + 3]) continue;
    const used = Math.max(reached, 0.5) / (MOST_CODE - MIDDLE_CODE);
    const overflows = used >= 1 && gain < 1;
    const isCoarse = used < (pass === 0 ? LEAST_USED : LEAST_USED_AGAIN) && gain > LEAST_GAIN && pass <= gains.length;
    mustRepeat ||= overflows || isCoarse;
    const factor = overflows ? 2 : isCoarse ? 2 * used : Math.max(DECAY, HEADROOM * used);
    gains[layer] = clamp(gain * factor, LEAST_GAIN, 1);
  }
  return mustRepeat;
}
