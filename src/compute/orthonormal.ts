// Gram-Schmidt, which keeps the order of the rows.
import { addScaled, Dense, inner, normalise, product } from './dense.js';

const ROWS_AT_A_TIME = 48;

/** Up to `most` of them. A candidate of which no more than `least` is new is left out. */
export function orthonormalRows(candidates: Iterable<ArrayLike<number>>, most: number, least: number): Float64Array[] {
  const source = Iterator.from(candidates);
  const rows: Float64Array[] = [];
  let kept: Dense | undefined;
  while (rows.length < most) {
    // No more are drawn than may be needed. `take` would close the source.
    const drawn = Array.from({ length: Math.min(ROWS_AT_A_TIME, most - rows.length) }, () => source.next().value);
    const some = drawn.filter((row) => row !== undefined);
    if (some.length === 0) break;
    const batch = Dense.of(some);
    kept ??= new Dense(most, batch.columns);
    const earlier = kept.block(0, 0, rows.length);
    // A second pass takes out what the rounding of the first has left.
    for (let pass = 0; pass < 2; pass++) batch.addProduct(product(batch, earlier, 'ABᵀ'), earlier, 'AB', -1);
    for (const row of batch.eachRow()) {
      const recent = rows.slice(earlier.rows);
      for (const other of [...recent, ...recent]) addScaled(row, other, -inner(row, other));
      if (!(normalise(row) > least)) continue;
      kept.row(rows.length).set(row);
      rows.push(kept.row(rows.length));
    }
  }
  return rows;
}
