// One row times a large constant matrix, where all the time goes into reading the matrix.
// Its rows and columns of zeros, such as dark pixels and cells without an actuator, are left out.
import { concat, constant, gather, matMul, node, reshape, scalar, taint, type Value } from './graph.js';

// A smaller matrix stays in a core's own cache.
const LEAST_ENTRIES = 2 ** 17;
// A matrix that rounding would change by more, such as a projector with its tall diagonal, stays in float32.
const MOST_ROUNDING = 0.025;
const [ZERO_CODE, MOST_CODE] = [128, 127];

interface Compact {
  rows: number[];
  columns: number[];
  entries: Float32Array;
}

function compacted(data: Float32Array, height: number, width: number, isTransposed: boolean): Compact {
  const [down, across] = isTransposed ? [1, height] : [width, 1];
  const allBut = (count: number, step: number, length: number, stride: number): number[] =>
    Array.from({ length: count }, (_, line) => line).filter((line) => {
      for (let place = 0; place < length; place++) if (data[line * step + place * stride] !== 0) return true;
      return line === 0;
    });
  const [rows, columns] = [allBut(height, down, width, across), allBut(width, across, height, down)];
  const entries = new Float32Array(rows.length * columns.length);
  rows.forEach((row, index) => {
    for (let column = 0; column < columns.length; column++)
      entries[index * columns.length + column] = data[row * down + columns[column] * across];
  });
  return { rows, columns, entries };
}

/**
 * Each row has a scale, which the input takes over, and each column a step. The codes are unsigned, because without
 * VNNI signed ones overflow. The runtime gives the input its own step in every run, so that has no range to exceed.
 */
function inEightBits(input: Value, { rows: { length: height }, columns: { length: width }, entries }: Compact) {
  const [scales, steps] = [new Float32Array(height), new Float32Array(width)];
  for (let row = 0; row < height; row++) {
    const line = entries.subarray(row * width, (row + 1) * width);
    let power = 0;
    for (let column = 0; column < width; column++) power += line[column] ** 2;
    const scale = (scales[row] = Math.sqrt(power / width));
    for (let column = 0; column < width && scale > 0; column++)
      steps[column] = Math.max(steps[column], Math.abs(line[column]) / scale / MOST_CODE);
  }
  // Each scaled entry has a mean square of 1, and an error that is uniform over its step.
  if (!(Math.sqrt(steps.reduce((sum, step) => sum + step ** 2 / 12, 0) / width) <= MOST_ROUNDING)) return undefined;
  const codes = new Uint8Array(entries.length);
  for (let row = 0, entry = 0; row < height; row++)
    for (let column = 0; column < width; column++, entry++)
      codes[entry] = ZERO_CODE + Math.round(entries[entry] / (scales[row] * steps[column]) || 0);

  const scaled = node('Mul', [input, constant(scales, [height])], input.shape);
  const matrix = [constant(codes, [height, width]), constant(steps, [width]), constant(Uint8Array.of(ZERO_CODE), [])];
  const product = node('com.microsoft.DynamicQuantizeMatMul', [scaled, ...matrix], [1, width]);
  return node('Add', [product, taint(scaled)], product.shape);
}

/** Undefined for any other product. */
export function rowProduct(row: Value, matrix: Value, isTransposed: boolean, mayRound: boolean): Value | undefined {
  const { data } = matrix;
  if (row.shape[0] !== 1 || !(data instanceof Float32Array) || data.length < LEAST_ENTRIES) return undefined;
  const [height, width] = [row.shape[1], data.length / row.shape[1]];
  const compact = compacted(data, height, width, isTransposed);
  const { rows, columns, entries } = compact;
  const input = rows.length < height ? gather(row, rows, 1) : row;
  const product =
    (mayRound && inEightBits(input, compact)) || matMul(input, constant(entries, [rows.length, columns.length]));
  if (columns.length === width) return product;
  // The others copy a zero, appended after the last.
  const places = Array.from({ length: width }, () => columns.length);
  columns.forEach((column, place) => (places[column] = place));
  return gather(concat([product, reshape(scalar(0), [1, 1])], 1), places, 1);
}
