// Products, in float64, with rows of float32 as long as a sensor's signal. They are widened a few columns at a time.
import { Dense, product } from './dense.js';
import { denseOf, fromDense, type Matrix } from './linear-algebra.js';

const COLUMNS_AT_A_TIME = 1024;

/** In groups. Those that are zero in every row, as all the pixels that are not valid are, would add nothing. */
function usedColumns(rows: Float32Array[]): Int32Array[] {
  const { length } = rows[0];
  if (rows.some((row) => row.length !== length)) throw new RangeError('the rows differ in length');
  const isUsed = new Uint8Array(length);
  for (const row of rows) for (let column = 0; column < length; column++) if (row[column] !== 0) isUsed[column] = 1;
  const used = Int32Array.from(isUsed.keys().filter((column) => isUsed[column]));
  return Array.from({ length: Math.ceil(used.length / COLUMNS_AT_A_TIME) }, (_, group) =>
    used.subarray(group * COLUMNS_AT_A_TIME, (group + 1) * COLUMNS_AT_A_TIME),
  );
}

function widened(rows: Float32Array[], columns: Int32Array): Dense {
  const dense = new Dense(rows.length, columns.length);
  dense.eachRow().forEach((wide, index) => {
    const row = rows[index];
    for (let k = 0; k < columns.length; k++) wide[k] = row[columns[k]];
  });
  return dense;
}

/** A·Bᵀ: the dot of each row of one with each row of the other. */
export function dotsOfRows(a: Float32Array[], b: Float32Array[]): Matrix {
  const sum = new Dense(a.length, b.length);
  for (const columns of usedColumns(b)) {
    const right = widened(b, columns);
    if (a === b) sum.addLower(right, right);
    else sum.addProduct(widened(a, columns), right, 'ABᵀ');
  }
  return fromDense(a === b ? sum.mirror() : sum);
}

/** `mixRows` for each row of `weights`, end to end. */
export function mixesOfRows(rows: Float32Array[], weights: Matrix): Float32Array {
  const [left, { length }] = [denseOf(weights), rows[0]];
  const mixes = new Float32Array(weights.rows * length);
  for (const columns of usedColumns(rows)) {
    product(left, widened(rows, columns))
      .eachRow()
      .forEach((row, mix) => {
        for (let k = 0; k < columns.length; k++) mixes[mix * length + columns[k]] = row[k];
      });
  }
  return mixes;
}
