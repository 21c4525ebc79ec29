// Matrices as plain rows of float32.

export const rowsOf = (values: Float32Array, length: number): Float32Array[] =>
  Array.from({ length: values.length / length }, (_, row) => values.subarray(row * length, (row + 1) * length));

export function joinRows(rows: Float32Array[]): Float32Array {
  const joined = new Float32Array(rows.length * (rows.at(0)?.length ?? 0));
  rows.forEach((row, index) => joined.set(row, index * row.length));
  return joined;
}

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += a[index] * b[index];
  return sum;
}

/** The product of a matrix, whose rows lie end to end, and a vector. */
export const timesRows = (matrix: Float32Array, vector: Float32Array): Float32Array =>
  Float32Array.from(rowsOf(matrix, vector.length), (row) => dot(row, vector));

export const norm = (values: Float32Array): number => Math.sqrt(dot(values, values));

/** The sum of the rows, each times its weight. Rows past the last weight count for nothing. */
export function mixRows(rows: Float32Array[], weights: ArrayLike<number>): Float32Array {
  const sum = new Float32Array(rows[0].length);
  for (let index = 0; index < weights.length; index++) {
    const [row, weight] = [rows[index], weights[index]];
    if (weight !== 0) for (let column = 0; column < sum.length; column++) sum[column] += weight * row[column];
  }
  return sum;
}

export const meanRow = (rows: Float32Array[]): Float32Array =>
  mixRows(
    rows,
    rows.map(() => 1 / rows.length),
  );
