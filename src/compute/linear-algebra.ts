// Dense float64 matrices for set-up work (bases, reconstructors, screen statistics). Nothing here runs per frame.
import { CholeskyDecomposition, EigenvalueDecomposition, Matrix } from 'ml-matrix';

export { Matrix };

export function matrixOf(rows: number, columns: number, entry: (row: number, column: number) => number): Matrix {
  const matrix = new Matrix(rows, columns);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) matrix.set(row, column, entry(row, column));
  }
  return matrix;
}

export const toFloat32 = (matrix: Matrix): Float32Array => Float32Array.from(matrix.to1DArray());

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

export function cholesky(matrix: Matrix): CholeskyDecomposition {
  const decomposition = new CholeskyDecomposition(symmetrised(matrix));
  if (!decomposition.isPositiveDefinite()) throw new Error('the matrix is not positive definite');
  return decomposition;
}
