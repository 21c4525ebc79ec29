// Dense matrices for set-up work (bases, reconstructors, screen statistics), in float64.
// The library holds them and does what is linear in their size. Its products and decompositions take minutes at 41 × 41.
import { Matrix } from 'ml-matrix';
import { factorise, solveFactorised } from './cholesky.js';
import { Dense, product } from './dense.js';
import { eigenOf, largestEigenvalueOf } from './eigen.js';

export { Matrix };

export function matrixOf(rows: number, columns: number, entry: (row: number, column: number) => number): Matrix {
  const matrix = new Matrix(rows, columns);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) matrix.set(row, column, entry(row, column));
  }
  return matrix;
}

export const denseOf = (matrix: Matrix): Dense =>
  Dense.from(matrix.rows, matrix.columns, (row, column) => matrix.get(row, column));

export const fromDense = ({ rows, columns, values, stride }: Dense): Matrix =>
  matrixOf(rows, columns, (row, column) => values[row * stride + column]);

export const toFloat32 = (matrix: Matrix): Float32Array => new Float32Array(denseOf(matrix).values);

export const times = (a: Matrix, b: Matrix): Matrix => fromDense(product(denseOf(a), denseOf(b)));

/** A·Bᵀ. */
export const timesTransposed = (a: Matrix, b: Matrix): Matrix => fromDense(product(denseOf(a), denseOf(b), 'ABᵀ'));

/** Largest eigenvalue first; the eigenvectors are the rows. */
export function symmetricEigen(matrix: Matrix): { values: number[]; vectors: Matrix } {
  const { values, vectors } = eigenOf(denseOf(matrix));
  return { values, vectors: fromDense(vectors) };
}

export const largestEigenvalue = (matrix: Matrix): number => largestEigenvalueOf(denseOf(matrix));

/** The lower-triangular L with L·Lᵀ equal to the matrix. */
export const cholesky = (matrix: Matrix): Matrix => fromDense(factorise(denseOf(matrix)));

/** X with X·A = B, for a positive definite A. */
export const solveSymmetric = (a: Matrix, b: Matrix): Matrix =>
  fromDense(solveFactorised(factorise(denseOf(a)), denseOf(b)));
