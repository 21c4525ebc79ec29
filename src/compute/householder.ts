// Reduces a symmetric matrix to a tridiagonal one by reflections, and carries eigenvectors back through them.
import { addScaled, Dense, inner, normalise, product } from './dense.js';

// Reflections that are applied together, on the way there and on the way back.
const [PANEL, PANEL_BACK] = [32, 96];

/** `beside[i]` couples rows i - 1 and i. */
export interface Tridiagonal {
  diagonal: Float64Array;
  beside: Float64Array;
}

/** The row becomes the unit u for which I - 2uuᵀ takes it to its last axis, or zero. It returns what is left there. */
function reflect(row: Float64Array): number {
  const last = row.length - 1;
  const sign = row[last] < 0 ? -1 : 1;
  const length = normalise(row);
  if (length > 0) row[last] += sign;
  normalise(row);
  return -sign * length;
}

/** A reflection by u adds uwᵀ + wuᵀ to the matrix. Each row of `left` is a u or a w, and that of `right` its partner. */
class Pending {
  private readonly left: Float64Array[] = [];
  private readonly right: Float64Array[] = [];

  constructor(private readonly matrix: Dense) {}

  /** Into `row`. */
  readRow(index: number, row: Float64Array): void {
    row.set(this.matrix.row(index));
    this.left.forEach((left, k) => addScaled(row, this.right[k], left[index]));
  }

  reflectBy(u: Float64Array): void {
    const w = product(this.matrix, new Dense(u.length, 1, u)).values;
    this.left.forEach((left, k) => addScaled(w, left, inner(this.right[k], u)));
    const along = inner(w, u);
    for (let k = 0; k < w.length; k++) w[k] = 2 * (along * u[k] - w[k]);
    this.left.push(u, w);
    this.right.push(w, u);
  }

  /** The first so many rows and columns, moved up in the matrix's own memory. */
  applied(size: number): Dense {
    const [left, right] = [this.left, this.right].map((rows) => Dense.of(rows).block(0, 0, rows.length, size));
    const rest = new Dense(size, size, this.matrix.values).set(this.matrix.block(0, 0, size, size));
    return rest.addProduct(left, right, 'AᵀB');
  }
}

/** From the last row up. Each row is left holding its reflection, and zeros from the diagonal on. */
export function tridiagonalise(a: Dense): Tridiagonal {
  const [diagonal, beside] = [new Float64Array(a.rows), new Float64Array(a.rows)];
  for (let rest = a; rest.rows > 0;) {
    const [pending, first] = [new Pending(rest), Math.max(0, rest.rows - PANEL)];
    const axes = new Dense(rest.rows - first, a.columns);
    for (let last = rest.rows - 1; last >= first; last--) {
      const u = axes.row(last - first).subarray(0, rest.rows);
      pending.readRow(last, u);
      diagonal[last] = u[last];
      if (last > 0) beside[last] = reflect(u.subarray(0, last));
      pending.reflectBy(u.fill(0, last));
    }
    rest = pending.applied(first);
    a.values.set(axes.values, first * a.columns);
  }
  return { diagonal, beside };
}

/** Each column, an eigenvector of the tridiagonal matrix, becomes one of the matrix that left these `reflections`. */
export function reflectBack(vectors: Dense, reflections: Dense): void {
  for (let first = 0; first < reflections.rows; first += PANEL_BACK) {
    const end = Math.min(first + PANEL_BACK, reflections.rows);
    const axes = reflections.block(first, 0, end - first, end).copy();
    // Several reflections in turn are I - 2·Uᵀ·Y, where each row of Y has been through those before it.
    const [overlaps, passed] = [product(axes, axes, 'ABᵀ'), axes.copy()];
    for (let i = 0; i < axes.rows; i++)
      for (let k = 0; k < i; k++) addScaled(passed.row(i), passed.row(k), -2 * overlaps.row(i)[k]);
    const reached = vectors.block(0, 0, end);
    reached.addProduct(axes, product(passed, reached), 'AᵀB', -2);
  }
}
