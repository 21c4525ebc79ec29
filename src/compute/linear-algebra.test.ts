import { expect, it } from 'vitest';
import { lowerProduct } from './dense.js';
import {
  cholesky,
  denseOf,
  fromDense,
  largestEigenvalue,
  Matrix,
  matrixOf,
  solveSymmetric,
  symmetricEigen,
  times,
  timesTransposed,
  toFloat32,
} from './linear-algebra.js';
import { orthonormalRows } from './orthonormal.js';
import { Random } from './random.js';
import { rowsOf } from './rows.js';
import { dotsOfRows, mixesOfRows } from './wide-products.js';

const random = new Random(1);
const drawn = (rows: number, columns: number): Matrix => matrixOf(rows, columns, () => random.normal());
const distance = (a: Matrix, b: Matrix): number => Matrix.sub(a, b).abs().max();

function withSpectrum(size: number, value: (index: number) => number): Matrix {
  const axes = new Matrix(orthonormalRows(drawn(size, size).to2DArray(), size, 0));
  return timesTransposed(axes.clone().mulRowVector(Array.from({ length: size }, (_, index) => value(index))), axes);
}

const banded = (size: number, diagonal: (row: number) => number, beside: (row: number) => number): Matrix =>
  matrixOf(size, size, (i, j) => (i === j ? diagonal(i) : Math.abs(i - j) === 1 ? beside(Math.max(i, j)) : 0));

it.each([
  [1, 1],
  [7, 9],
  [8, 6],
  [31, 50],
  [3, 203],
])('multiplies and solves as the library does, with %i and %i rows', (rows, size) => {
  const [b, wide] = [drawn(rows, size), drawn(size, 3 * size).div(Math.sqrt(size))];
  const a = timesTransposed(wide, wide);
  expect(times(b, wide).sub(b.mmul(wide)).norm()).toBeLessThan(1e-12);
  expect(distance(fromDense(lowerProduct(denseOf(wide), denseOf(wide)).mirror()), a)).toBeLessThan(1e-12);
  expect(solveSymmetric(a, b).mmul(a).sub(b).norm()).toBeLessThan(1e-12);
  const lower = cholesky(a);
  expect(distance(timesTransposed(lower, lower), a)).toBeLessThan(1e-12);
  expect(lower.to2DArray().every((row, i) => row.slice(i + 1).every((value) => value === 0))).toBe(true);
  expect(largestEigenvalue(a) / symmetricEigen(a).values[0]).toBeCloseTo(1, 6);
});

it('refuses to factorise a matrix that is not positive definite', () => {
  expect(() => cholesky(withSpectrum(40, (index) => index - 0.5))).toThrow(/not positive definite/);
});

it.each<[string, (size: number) => Matrix]>([
  ['random', (size) => withSpectrum(size, () => random.normal())],
  ['zero', (size) => Matrix.zeros(size, size)],
  ['unit', (size) => Matrix.eye(size)],
  ['rank-one', (size) => Matrix.ones(size, size)],
  ['graded', (size) => withSpectrum(size, (index) => 0.6 ** index)],
  ['clustered', (size) => withSpectrum(size, (index) => (index % 3) + 1e-10 * random.normal())],
  ['huge', (size) => withSpectrum(size, () => 1e200 * random.normal())],
  ['tiny', (size) => withSpectrum(size, () => 1e-200 * random.normal())],
  [
    'glued Wilkinson',
    (size) =>
      banded(
        size,
        (row) => Math.abs((row % 21) - 10),
        (row) => (row % 21 ? 1 : 1e-8),
      ),
  ],
])('finds orthonormal eigenvectors of a %s matrix', (_, make) => {
  for (const size of [1, 2, 3, 32, 33, 65, 130]) {
    const matrix = make(size);
    const { values, vectors } = symmetricEigen(matrix);
    expect(values).toEqual(values.toSorted((a, b) => b - a));
    expect(distance(timesTransposed(vectors, vectors), Matrix.eye(size))).toBeLessThan(1e-13);
    expect(distance(times(vectors, matrix), vectors.clone().mulColumnVector(values))).toBeLessThanOrEqual(
      1e-11 * Math.max(...values.map(Math.abs)),
    );
  }
});

it("finds a string's frequencies", () => {
  const { values } = symmetricEigen(matrixOf(99, 99, (i, j) => [2, -1][Math.abs(i - j)] ?? 0));
  values.forEach((value, index) => expect(value).toBeCloseTo(2 + 2 * Math.cos((Math.PI * (index + 1)) / 100), 13));
});

it('lets rounding choose neither the sign of an eigenvector nor the turn of a pair', () => {
  const matrix = withSpectrum(60, (index) => index >> 1);
  const rounded = withSpectrum(60, () => 1e-14 * random.normal()).add(matrix);
  expect(distance(symmetricEigen(matrix).vectors, symmetricEigen(rounded).vectors)).toBeLessThan(1e-10);
});

it('finds the largest eigenvalue where all are equal, or all but one are zero', () => {
  expect(largestEigenvalue(Matrix.eye(50).mul(3))).toBeCloseTo(3, 9);
  expect(largestEigenvalue(Matrix.ones(50, 50))).toBeCloseTo(50, 9);
});

it('makes rows orthonormal in their order, and leaves out repeats', () => {
  const rows = drawn(110, 120).to2DArray();
  const kept = new Matrix(
    orthonormalRows(
      rows.flatMap((row) => [row, rows[0]]),
      100,
      1e-6,
    ),
  );
  // Gram-Schmidt is the QR decomposition, whose triangle is Cholesky's.
  const first = new Matrix(rows.slice(0, 100));
  expect(distance(timesTransposed(first, kept), cholesky(timesTransposed(first, first)))).toBeLessThan(1e-10);
});

it('multiplies long rows of float32, some of whose columns are empty', () => {
  const [a, b] = [4, 5].map((count) =>
    rowsOf(
      random.normals(count * 2600).map((value, index) => ((index % 2600) % count ? value : 0)),
      2600,
    ),
  );
  const [left, right, weights] = [new Matrix(a), new Matrix(b), drawn(3, 5)];
  expect(distance(dotsOfRows(a, b), timesTransposed(left, right))).toBeLessThan(1e-10);
  expect(distance(dotsOfRows(b, b), timesTransposed(right, right))).toBeLessThan(1e-10);
  expect(mixesOfRows(b, weights)).toEqual(toFloat32(times(weights, right)));
});
