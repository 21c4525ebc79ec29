// Of many vectors that nearly depend on each other, a few from which all can be interpolated.
import { matrixOf, solveSymmetric } from '../../compute/index.js';

// Of the longest vector. A frame's error is then that of rounding its products to float32.
const TOLERANCE = 1e-6;

export interface Skeleton {
  chosen: number[];
  /** [all, chosen]: each vector as a sum of the chosen ones. */
  weights: number[][];
}

/** By Cholesky's method with pivoting, which asks only for the products with those that it chooses. */
export function skeletonOf(count: number, product: (first: number, second: number) => number): Skeleton {
  let unexplained = Array.from({ length: count }, (_, vector) => product(vector, vector));
  const negligible = TOLERANCE ** 2 * Math.max(...unexplained);
  const [chosen, products, factors] = [[] as number[], [] as number[][], [] as number[][]];
  for (let most = Math.max(...unexplained); most > negligible; most = Math.max(...unexplained)) {
    const pivot = unexplained.indexOf(most);
    const withPivot = unexplained.map((_, vector) => product(pivot, vector));
    const factor = withPivot.map(
      (whole, vector) =>
        factors.reduce((rest, earlier) => rest - earlier[pivot] * earlier[vector], whole) / most ** 0.5,
    );
    unexplained = unexplained.map((rest, vector) => rest - factor[vector] ** 2);
    chosen.push(pivot);
    products.push(withPivot);
    factors.push(factor);
  }
  const among = matrixOf(chosen.length, chosen.length, (i, j) => products[i][chosen[j]]);
  const withAll = matrixOf(count, chosen.length, (vector, i) => products[i][vector]);
  return { chosen, weights: solveSymmetric(among, withAll).to2DArray() };
}

/** `narrowed(rows) · basis` is `rows`, and so it is for any of them. */
export function skeletonOfColumns(rows: number[][]): { narrowed: (rows: number[][]) => number[][]; basis: number[][] } {
  const { chosen, weights } = skeletonOf(rows[0].length, (i, j) => rows.reduce((sum, row) => sum + row[i] * row[j], 0));
  return {
    narrowed: (some) => some.map((row) => chosen.map((column) => row[column])),
    basis: chosen.map((_, index) => weights.map((ofColumn) => ofColumn[index])),
  };
}
