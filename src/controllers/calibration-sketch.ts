// How a calibration reads the sensor, in few enough numbers for a policy to carry. It does not depend on the order or
// kind of the modes, only on what the measured matrix makes of a signal. Policies store it, so its recipe is fixed.
import type { Calibration } from '../calibration/index.js';
import { mixRows, rowsOf } from '../compute/index.js';
import { coefficientsOf } from '../optics/index.js';

/** The most by which a calibration may differ from the one that a policy was trained on; see docs/restarts.md. */
export const SKETCH_TOLERANCE = 0.3;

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
export function sketchOf({ basis, sensor }: Calibration): number[] {
  const matrix = sensor?.reconstructor ?? basis.analysers;
  const rows = rowsOf(matrix, matrix.length / basis.count);
  const sketch = new Float64Array(PROBES * BINS);
  for (let index = 0; index < PROBES; index++) {
    mixRows(rows, coefficientsOf(basis, probe(index, basis.actuatorsAcross))).forEach((weight, place) => {
      const hash = scrambled(PROBES * place + index + 1);
      sketch[BINS * index + ((hash >>> 1) % BINS)] += hash % 2 ? weight : -weight;
    });
  }
  return Array.from(sketch, (value) => Number(value.toPrecision(4)));
}

/** As a share of the first. */
export function sketchChange(from: number[], to: number[]): number {
  return Math.hypot(...from.map((value, index) => value - to[index])) / Math.hypot(...from);
}
