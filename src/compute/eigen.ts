// Eigenvalues and eigenvectors of symmetric matrices.
import { addScaled, Dense, inner, normalise, product } from './dense.js';
import { reflectBack, tridiagonalise } from './householder.js';
import { orthonormalRows } from './orthonormal.js';
import { Random } from './random.js';
import { tridiagonalEigen } from './tridiagonal.js';

// Of the largest eigenvalue. Closer ones differ by little more than rounding.
const DEGENERATE = 1e-12;
const LANCZOS_STEPS = 64;

const probeOf = (length: number, random: Random): Float64Array => Float64Array.from(random.normals(length));

/**
 * Rounding, which differs between processors, picks each vector's sign and the turn of those that share a value.
 * They are replaced by what fixed random vectors have in their span.
 */
function standardise(values: number[], vectors: Dense, tolerance: number): void {
  const [random, probes] = [new Random(0, 'eigenvectors'), [] as Float64Array[]];
  for (let first = 0, end = 1; first < values.length; first = end++) {
    while (values[end - 1] - values[end] <= tolerance) end++;
    const span = vectors.block(first, 0, end - first).eachRow();
    const mixes = span.map((_, index) => {
      const probe = (probes[index] ??= probeOf(vectors.columns, random));
      return Float64Array.from(span, (vector) => inner(vector, probe));
    });
    const old = Dense.of(span).eachRow();
    orthonormalRows(mixes, span.length, 0).forEach((mix, index) => {
      span[index].fill(0);
      old.forEach((vector, k) => addScaled(span[index], vector, mix[k]));
    });
  }
}

/** Largest first, with the vectors as rows. The matrix is used up, and only its lower triangle counts. */
export function eigenOf(matrix: Dense): { values: number[]; vectors: Dense } {
  let scale = Number.MIN_VALUE;
  const entries = matrix.mirror().values;
  for (let index = 0; index < entries.length; index++) scale = Math.max(scale, Math.abs(entries[index]));
  for (let index = 0; index < entries.length; index++) entries[index] /= scale;
  const pairs = tridiagonalEigen(tridiagonalise(matrix)).reverse();
  const columns = Dense.from(matrix.rows, matrix.rows, (row, column) => pairs[column].vector[row]);
  reflectBack(columns, matrix);
  const [values, vectors] = [pairs.map(({ value }) => value * scale), columns.transpose()];
  standardise(values, vectors, DEGENERATE * Math.max(values[0], -values.at(-1)!));
  return { values, vectors };
}

/** By Lanczos's method. Close eigenvalues leave it low by a fraction of their gap. */
export function largestEigenvalueOf(matrix: Dense): number {
  const [size, steps] = [matrix.rows, Math.min(LANCZOS_STEPS, 2 * matrix.rows)];
  const reduced = new Dense(steps, steps);
  let [last, vector]: Float64Array[] = [new Float64Array(size), probeOf(size, new Random(0, 'Lanczos'))];
  // The vectors lose their orthogonality, but that only repeats the values that have been found.
  reduced.eachRow().forEach((entries, step) => {
    const length = normalise(vector);
    const image = product(matrix, new Dense(size, 1, vector)).values;
    if (step > 0) addScaled(image, last, -(entries[step - 1] = length));
    addScaled(image, vector, -(entries[step] = inner(image, vector)));
    [last, vector] = [vector, image];
  });
  return eigenOf(reduced).values[0];
}
