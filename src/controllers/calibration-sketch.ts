// How a calibration reads the sensor, in few enough numbers for a policy to carry. It does not depend on the order or
// kind of the modes, only on what the measured matrix makes of a signal. Policies store it, so its recipe is fixed.
import type { Calibration } from '../calibration/index.js';
import { mixRows, rowsOf } from '../compute/index.js';
import type { Sketch } from '../learning/index.js';
import { coefficientsOf } from '../optics/index.js';

// The most by which a calibration may differ from the one that a policy was trained on; docs/restarts.md has the figures.
const MOST_CHANGE = 0.3;
// A learned reconstructor minds a shift far more than noise or an aberration that changes the readings as much.
const MOST_SHIFT_PITCHES = 0.2;

const PROBES = 16;
const BINS = 16;
// In cycles a pitch. Much finer ripples are outside most bases, and much coarser ones do not show a shift.
const FINEST_RIPPLE = 0.25;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

/** Ripples whose frequencies fill a disc evenly. */
function probe(index: number, across: number): Float32Array {
  const [frequency, angle] = [FINEST_RIPPLE * Math.sqrt((index + 1) / PROBES), GOLDEN_ANGLE * index];
  return Float32Array.from({ length: across ** 2 }, (_, cell) => {
    const along = Math.floor(cell / across) * Math.sin(angle) + (cell % across) * Math.cos(angle);
    return Math.cos(2 * Math.PI * frequency * along + index);
  });
}

function scrambled(number: number): number {
  const once = Math.imul(number ^ (number >>> 16), 0x45d9f3b);
  const twice = Math.imul(once ^ (once >>> 16), 0x45d9f3b);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** For each ripple, the weights by which a signal is read as it, folded into bins with random signs, which keeps distances. */
export function sketchOf({ basis, sensor, bundle }: Calibration): Sketch {
  const matrix = sensor?.reconstructor ?? basis.analysers;
  const rows = rowsOf(matrix, matrix.length / basis.count);
  const sketch = new Float64Array(PROBES * BINS);
  for (let index = 0; index < PROBES; index++) {
    mixRows(rows, coefficientsOf(basis, probe(index, basis.actuatorsAcross))).forEach((weight, place) => {
      const hash = scrambled(PROBES * place + index + 1);
      sketch[BINS * index + ((hash >>> 1) % BINS)] += hash % 2 ? weight : -weight;
    });
  }
  const readings = Array.from(sketch, (value) => Number(value.toPrecision(4)));
  return { readings, shiftPitches: bundle.registration?.shiftPitches ?? null };
}

/** What a calibration does that the one of a policy's training did not, if that is beyond the tolerance. */
export function sketchMismatch(trained: Sketch, now: Sketch): string | undefined {
  const distance = (a: number[], b: number[]): number => Math.hypot(...a.map((value, index) => value - b[index]));
  const shift = trained.shiftPitches && now.shiftPitches ? distance(trained.shiftPitches, now.shiftPitches) : 0;
  if (shift > MOST_SHIFT_PITCHES)
    return `has the mirror ${shift.toFixed(2)} pitches from there, over the tolerance of ${MOST_SHIFT_PITCHES}`;
  const change = distance(trained.readings, now.readings) / Math.hypot(...trained.readings);
  return change <= MOST_CHANGE
    ? undefined
    : `reads the sensor ${Math.round(100 * change)}% differently, over the tolerance of ${100 * MOST_CHANGE}%`;
}
