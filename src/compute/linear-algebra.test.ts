import { expect, it } from 'vitest';
import {
  largestEigenvalue,
  Matrix,
  matrixOf,
  solveSymmetric,
  symmetricEigen,
  times,
  timesTransposed,
} from './linear-algebra.js';
import { Random } from './random.js';

const random = new Random(1);
const drawn = (rows: number, columns: number): Matrix => matrixOf(rows, columns, () => random.normal());

it.each([
  [1, 1],
  [7, 9],
  [8, 6],
])('multiplies and solves as the library does, with %i and %i rows', (rows, size) => {
  const [b, wide] = [drawn(rows, size), drawn(size, 3 * size)];
  const a = timesTransposed(wide, wide);
  expect(times(b, wide).sub(b.mmul(wide)).norm()).toBeLessThan(1e-12);
  expect(solveSymmetric(a, b).mmul(a).sub(b).norm()).toBeLessThan(1e-12);
  expect(largestEigenvalue(a) / symmetricEigen(a).values[0]).toBeCloseTo(1, 4);
});
