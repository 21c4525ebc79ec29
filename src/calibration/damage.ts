// Tells from a bundle alone whether a stretch of its numbers has been lost.
import { dot, rowsOf } from '../compute/index.js';
import type { BenchDescription } from '../hal/index.js';
import type { Bundle } from './calibration.js';

const ROUNDING = 0.01;
// One valid pixel may happen to be dark.
const DARK_IN_A_ROW = 16;

function undoes(inverse: Float32Array, matrix: Float32Array, width: number): boolean {
  const rows = rowsOf(matrix, width);
  return rowsOf(inverse, width).every((row, mode) => Math.abs(dot(row, rows[mode]) - 1) < ROUNDING);
}

export function damagedPart(bundle: Bundle, { camera }: BenchDescription): string | undefined {
  const { modes, flat, interaction, reconstructor, conditionNumber, reference, validPixels } = bundle;
  if (modes && !undoes(modes.analysers, modes.commands, flat.length)) return 'basis';
  // An imported one has no condition number, and need not be an exact inverse.
  if (
    conditionNumber &&
    reconstructor &&
    interaction &&
    reference &&
    !undoes(reconstructor, interaction, reference.length)
  )
    return 'reconstructor';
  if (camera.signal !== 'pixels' || !validPixels || !reference) return undefined;
  let dark = 0;
  const lit = reference.filter((_, pixel) => validPixels[pixel]);
  return lit.some((value) => (dark = value === 0 ? dark + 1 : 0) >= DARK_IN_A_ROW) ? 'reference' : undefined;
}
