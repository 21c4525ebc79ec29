// Cholesky's factor and its solutions, in place. Each halves its problem, so that nearly all the work is in products.
import { ValidationError } from '../errors.js';
import { addScaled, type Dense, inner } from './dense.js';

// Up to here a product would cost more to call than it saves.
const SMALL = 32;

function quarters(square: Dense): { half: number; first: Dense; between: Dense; second: Dense } {
  const half = square.rows >> 1;
  return {
    half,
    first: square.block(0, 0, half, half),
    between: square.block(half, 0, square.rows - half, half),
    second: square.block(half, half),
  };
}

/** B becomes B·L⁻ᵀ. */
function substituteForward(lower: Dense, b: Dense): void {
  if (lower.rows <= SMALL) {
    const rows = lower.eachRow();
    for (const x of b.eachRow()) for (let i = 0; i < x.length; i++) x[i] = (x[i] - inner(rows[i], x, i)) / rows[i][i];
    return;
  }
  const { half, first, between, second } = quarters(lower);
  const left = b.block(0, 0, b.rows, half);
  substituteForward(first, left);
  substituteForward(second, b.block(0, half).addProduct(left, between, 'ABᵀ', -1));
}

/** B becomes B·L⁻¹. */
function substituteBack(lower: Dense, b: Dense): void {
  if (lower.rows <= SMALL) {
    const rows = lower.eachRow();
    const offDiagonal = rows.map((row, i) => row.subarray(0, i));
    for (const x of b.eachRow())
      for (let i = x.length - 1; i >= 0; i--) addScaled(x, offDiagonal[i], -(x[i] /= rows[i][i]));
    return;
  }
  const { half, first, between, second } = quarters(lower);
  const right = b.block(0, half);
  substituteBack(second, right);
  substituteBack(first, b.block(0, 0, b.rows, half).addProduct(right, between, 'AB', -1));
}

function factoriseSmall(a: Dense): Dense {
  const rows = a.eachRow();
  rows.forEach((row, i) => {
    for (let k = 0; k < i; k++) row[k] = (row[k] - inner(rows[k], row, k)) / rows[k][k];
    const pivot = row[i] - inner(row, row, i);
    if (!(pivot > 0)) throw new ValidationError('the matrix is not positive definite');
    row.fill(0, i)[i] = Math.sqrt(pivot);
  });
  return a;
}

/** A becomes the lower-triangular L with L·Lᵀ = A. Only its lower triangle is read. */
export function factorise(a: Dense): Dense {
  if (a.rows <= SMALL) return factoriseSmall(a);
  const { half, first, between, second } = quarters(a);
  substituteForward(factorise(first), between);
  factorise(second.addLower(between, between, -1));
  for (let row = 0; row < half; row++) a.row(row).fill(0, half);
  return a;
}

/** B becomes X, with X·L·Lᵀ = B. */
export function solveFactorised(lower: Dense, b: Dense): Dense {
  substituteForward(lower, b);
  substituteBack(lower, b);
  return b;
}
