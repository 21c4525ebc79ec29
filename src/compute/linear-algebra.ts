// Dense matrices for set-up work (bases, reconstructors, screen statistics), in float64.
// The library's own products and solutions walk down columns, which at 41 × 41 takes minutes; these go along rows.
import { CholeskyDecomposition, EigenvalueDecomposition, Matrix } from 'ml-matrix';
import { ValidationError } from '../errors.js';

export { Matrix };

const POWER_ROUNDS = 200;

export function matrixOf(rows: number, columns: number, entry: (row: number, column: number) => number): Matrix {
  const matrix = new Matrix(rows, columns);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) matrix.set(row, column, entry(row, column));
  }
  return matrix;
}

export const toFloat32 = (matrix: Matrix): Float32Array => new Float32Array(matrix.to1DArray());

const rowsIn = (matrix: Matrix): Float64Array[] =>
  Array.from({ length: matrix.rows }, (_, row) => new Float64Array(matrix.getRow(row)));

// Rounding leaves products such as AᵀBA slightly asymmetric, which the decompositions refuse.
const symmetrised = (matrix: Matrix): Matrix => Matrix.add(matrix, matrix.transpose()).mul(0.5);

/** Largest eigenvalue first; the eigenvectors are the rows. */
export function symmetricEigen(matrix: Matrix): { values: number[]; vectors: Matrix } {
  const decomposition = new EigenvalueDecomposition(symmetrised(matrix), { assumeSymmetric: true });
  return {
    values: decomposition.realEigenvalues.toReversed(),
    vectors: decomposition.eigenvectorMatrix.transpose().flipColumns(),
  };
}

/** A·Bᵀ. Rows meet two by two, so that each value that is loaded serves two sums. */
export function timesTransposed(a: Matrix, b: Matrix): Matrix {
  const [left, right] = [rowsIn(a), rowsIn(b)];
  const product = new Matrix(a.rows, b.rows);
  for (let row = 0; row < a.rows; row += 2) {
    for (let column = 0; column < b.rows; column += 2) {
      const [below, beside] = [Math.min(row + 1, a.rows - 1), Math.min(column + 1, b.rows - 1)];
      const [pw, px, qw, qx] = fourDots(left[row], left[below], right[column], right[beside]);
      product.set(row, column, pw).set(row, beside, px).set(below, column, qw).set(below, beside, qx);
    }
  }
  return product;
}

function fourDots(p: Float64Array, q: Float64Array, w: Float64Array, x: Float64Array): number[] {
  let pw = 0;
  let px = 0;
  let qw = 0;
  let qx = 0;
  for (let k = 0; k < p.length; k++) {
    pw += p[k] * w[k];
    px += p[k] * x[k];
    qw += q[k] * w[k];
    qx += q[k] * x[k];
  }
  return [pw, px, qw, qx];
}

export const times = (a: Matrix, b: Matrix): Matrix => timesTransposed(a, b.transpose());

/** The lower-triangular L with L·Lᵀ equal to the matrix. */
export function cholesky(matrix: Matrix): Matrix {
  const decomposition = new CholeskyDecomposition(symmetrised(matrix));
  if (!decomposition.isPositiveDefinite()) throw new ValidationError('the matrix is not positive definite');
  return decomposition.lowerTriangularMatrix;
}

/** X with X·A = B, for a positive definite A. */
export function solveSymmetric(a: Matrix, b: Matrix): Matrix {
  const [lower, rows] = [rowsIn(cholesky(a)), rowsIn(b)];
  for (const x of rows) {
    lower.forEach((row, i) => {
      let rest = x[i];
      for (let k = 0; k < i; k++) rest -= row[k] * x[k];
      x[i] = rest / row[i];
    });
    for (let i = lower.length - 1; i >= 0; i--) {
      const [row, solved] = [lower[i], (x[i] /= lower[i][i])];
      for (let k = 0; k < i; k++) x[k] -= row[k] * solved;
    }
  }
  return new Matrix(rows);
}

/** Of a positive definite matrix, by power iteration. Close eigenvalues leave it low by a fraction of their gap. */
export function largestEigenvalue(matrix: Matrix): number {
  let vector = matrixOf(matrix.rows, 1, (row) => Math.cos(row * row));
  for (let round = 0; round < POWER_ROUNDS; round++) vector = matrix.mmul(vector.div(vector.norm()));
  return vector.norm();
}
