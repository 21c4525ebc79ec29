// An interaction matrix or a reconstructor from a user's file. What does not fit is refused with a `ValidationError`.
import { dot, joinRows, mixRows, norm, rowsOf } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { type Header, nmPer, readArray, unitOf } from '../formats/index.js';
import type { BenchDescription } from '../hal/index.js';
import { byMode, firstModes } from '../optics/index.js';
import type { Bundle } from './calibration.js';
import { misshapen, signalLayouts } from './signal-layouts.js';
import { stacksIn } from './stacks.js';

export type MatrixPart = 'interaction' | 'reconstructor';

// Enough to tell one layout from another.
const TELLING_MODES = 6;

/** A path in BUNIT, as in `1/um`, `slope/nm` or `m`, is the unit of the commands. */
function commandsPerUnit(header: Header, unitNm: number): number {
  const nm = unitOf(header)
    .split(/[^\p{L}]+/u)
    .map(nmPer)
    .find((scale) => scale !== undefined);
  return (nm ?? unitNm) / unitNm;
}

/** NaN may fill a whole pixel or a whole row, as it does outside the pupil and the mirror. */
function withoutBlanks(rows: Float32Array[]): Float32Array[] {
  if (rows.every((row) => Number.isFinite(dot(row, row)))) return rows;
  const filled = rows.filter((row) => !row.every(Number.isNaN));
  const isBlank = Array.from(rows[0], (_, pixel) => filled.every((row) => Number.isNaN(row[pixel])));
  if (filled.some((row) => row.some((value, pixel) => !Number.isFinite(value) && !isBlank[pixel])))
    throw new ValidationError('it holds values that are not finite, and not only for whole pixels or whole rows');
  return rows.map((row) => row.map((value) => value || 0));
}

/**
 * [modes, signal], in command units. Of the layouts that its shape allows, the one most like the `measured` interaction
 * matrix is taken, or else ours.
 */
export function matrixIn(
  file: Uint8Array,
  part: MatrixPart,
  { modes, controlledModes, basisKind, validPixels: valid }: Bundle,
  { camera, mirror }: BenchDescription,
  measured?: Float32Array,
): { matrix: Float32Array; count: number } {
  if (!modes)
    throw new ValidationError('there are no modes yet to express it in; run calibration.run or import modes first');
  const array = readArray(file, part.toUpperCase());
  const layouts = signalLayouts(camera, valid);
  const shaped = stacksIn(array).flatMap((stack) =>
    layouts.filter(({ shape }) => shape.join() === stack.item.join()).map((layout) => ({ stack, layout })),
  );
  if (shaped.length === 0) throw misshapen(array, 'each mode or actuator', camera, valid);

  const isInteraction = part === 'interaction';
  const cellsOf = (count: number): number[] | undefined =>
    [mirror.actuators, [...mirror.geometry.actuatorMap.keys()]].find(({ length }) => length === count);
  const isModal = (count: number): boolean =>
    basisKind !== 'imported' && (isInteraction ? count === modes.count : count <= modes.count);
  const readings = shaped.filter(({ stack }) => cellsOf(stack.count) ?? isModal(stack.count));
  if (readings.length === 0) {
    throw new ValidationError(
      basisKind === 'imported'
        ? 'the imported modes were made orthonormal, so a matrix must have one row for each actuator'
        : `it has ${shaped[0].stack.count} rows, but there are ${modes.count} modes and ${mirror.actuators.length} actuators`,
    );
  }

  function modalRows({ stack, layout }: (typeof readings)[number], most = Infinity): Float32Array[] {
    const [cells, rows] = [cellsOf(stack.count), withoutBlanks(stack.rows())];
    const count = Math.min(most, (isInteraction ? undefined : controlledModes) ?? modes!.count);
    const modal = cells
      ? rowsOf(byMode(firstModes(modes!, count), isInteraction ? 'commands' : 'analysers', cells, rows), rows[0].length)
      : rows.slice(0, most);
    return modal.map((row) => layout.toSignal(row).map((value, index) => (valid?.[index] === 0 ? 0 : value)));
  }

  /** Whatever the sign and the order of the modes, so that those faults are then named as what they are. */
  function likeness(reading: (typeof readings)[number]): number {
    const rows = modalRows(reading, TELLING_MODES);
    const truths = rowsOf(measured!, rows[0].length).slice(0, TELLING_MODES);
    const cosines = rows.flatMap((row) => truths.map((truth) => dot(row, truth) / (norm(row) * norm(truth)) || 0));
    return Math.hypot(...cosines);
  }

  const scores = measured && readings.length > 1 ? readings.map(likeness) : [0];
  const rows = modalRows(readings[scores.indexOf(Math.max(...scores))]);
  const matrix = joinRows(rows);
  if (!matrix.some((value) => value !== 0)) throw new ValidationError('it is all zeros');
  const scale = commandsPerUnit(array.header, mirror.unitNm) ** (isInteraction ? -1 : 1);
  return { matrix: mixRows([matrix], [scale]), count: rows.length };
}
