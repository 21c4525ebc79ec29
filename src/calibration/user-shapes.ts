// A flat, an actuator map or modes from a user's file. What does not fit is refused with a `ValidationError`.
import { ValidationError } from '../errors.js';
import { readArray, readDecoded, statedNm, type UserArray } from '../formats/index.js';
import { actuatorsOnGrid, listedPlaces, type MirrorDescription, onGrid } from '../hal/index.js';
import type { CalibrationSettings } from './settings.js';
import { squeezed, type Stack, stacksIn } from './stacks.js';

// Of white noise's steps between neighbours, in power. A tilt on 9 × 9 actuators has a tenth.
const SMOOTH = 0.25;

/** Cells without a working actuator may hold NaN. */
function finiteOnGrid(
  values: Float32Array,
  mirror: MirrorDescription,
  driven: Uint8Array,
  shape?: number[],
): Float32Array {
  return onGrid(values, mirror, shape).map((value, cell) => {
    if (Number.isFinite(value)) return value;
    if (!driven[cell]) return 0;
    const across = mirror.geometry.actuatorsAcross;
    throw new ValidationError(
      `it holds values that are not finite, such as ${value} for actuator [${Math.floor(cell / across)}, ${cell % across}]; only cells without a working actuator may`,
    );
  });
}

/** In command units. */
export function flatIn(file: Uint8Array, mirror: MirrorDescription, driven: Uint8Array): Float32Array {
  const { header, shape, data } = readArray(file, 'FLAT');
  const scale = (statedNm(header, 'command units') ?? mirror.unitNm) / mirror.unitNm;
  return finiteOnGrid(data, mirror, driven, shape).map((value) => scale * value);
}

/** 1 for each actuator in use. */
export function drivenIn(file: Uint8Array, mirror: MirrorDescription): Uint8Array {
  const array = readArray(file, 'ACTUATORS');
  const { actuatorsAcross: across, actuatorMap } = mirror.geometry;
  const listed = listedPlaces(array)?.map(([y, x]) => (Math.max(y, x) < across ? y * across + x : -1));
  if (listed?.some((cell) => !actuatorMap[cell]))
    throw new ValidationError('it lists a place where the mirror has no actuator; give [y, x], counted from 0');
  const grid = (): Float32Array => {
    const inside = onGrid(array.data, mirror, array.shape);
    return array.data.length === inside.length
      ? array.data
      : inside.map((value, cell) => (actuatorMap[cell] ? value : -1));
  };
  const { cells, numbers } = listed ? { cells: listed, numbers: listed } : actuatorsOnGrid(grid());
  const order = cells.map((cell) => mirror.actuators.indexOf(cell)).filter((actuator) => actuator >= 0);
  if (order.length === 0) throw new ValidationError("it marks none of the mirror's actuators");
  // Flats and matrices from the same source would be read in the wrong order.
  if (numbers && order.some((actuator, index) => actuator < order[index - 1])) {
    throw new ValidationError(
      'it numbers the actuators in another order than the mirror has; give it as mirror.actuatorFile, or hold only 1 and 0 in it',
    );
  }
  const used = new Set(cells);
  return actuatorMap.map((present, cell) => present * Number(used.has(cell)));
}

function isBlankOutside(stack: Stack, { geometry: { actuatorMap } }: MirrorDescription): boolean {
  const outside = [...actuatorMap.keys()].filter((cell) => !actuatorMap[cell]);
  return stack.rows().every((row) => row.length === actuatorMap.length && outside.every((cell) => !row[cell]));
}

/** As the bases of adaptive optics have, and their transposes have not. */
function hasSmoothModes(stack: Stack, mirror: MirrorDescription): boolean {
  const { actuatorMap, actuatorsAcross: across } = mirror.geometry;
  const pairs = mirror.actuators
    .flatMap((cell) => [[cell, cell + across], ...((cell + 1) % across ? [[cell, cell + 1]] : [])])
    .filter(([, neighbour]) => actuatorMap[neighbour]);
  const isSmooth = (row: Float32Array): boolean => {
    const shape = onGrid(row, mirror);
    let [steps, power] = [0, 0];
    for (const [a, b] of pairs) {
      steps += (shape[a] - shape[b]) ** 2 || 0;
      power += shape[a] ** 2 + shape[b] ** 2 || 0;
    }
    return steps < SMOOTH * power;
  };
  return stack.rows().filter(isSmooth).length > 1;
}

function modeStack(array: UserArray, mirror: MirrorDescription): Stack {
  const { actuatorsAcross: across, actuatorMap } = mirror.geometry;
  const lengths = [mirror.actuators.length, actuatorMap.length];
  const stacks = stacksIn(array).filter(({ item }) =>
    [...lengths.map(String), `${across},${across}`].includes(item.join()),
  );
  const shape = `[${array.shape.join(', ')}]`;
  if (stacks.length === 0)
    throw new ValidationError(`it has shape ${shape}, but each mode needs ${lengths.join(' or ')} values`);
  if (stacks.length === 1) return stacks[0];
  for (const isSo of [isBlankOutside, hasSmoothModes]) {
    const likely = stacks.filter((stack) => isSo(stack, mirror));
    if (likely.length === 1) return likely[0];
  }
  // By the usual conventions a cube's first axis counts the modes, and a mode-to-command matrix's columns do.
  if (stacks[0].count === stacks[1].count) return stacks[squeezed(array.shape).length === 2 ? 1 : 0];
  throw new ValidationError(
    `its shape ${shape} is ambiguous: either its rows or its columns could be the modes; save them as a cube [mode, y, x]`,
  );
}

/** Each as a command on the grid. Their unit does not matter, since they are normalised. */
export function modesIn(file: Uint8Array, mirror: MirrorDescription, driven: Uint8Array): Float32Array[] {
  const stack = modeStack(readArray(file, 'MODES'), mirror);
  if (stack.count > driven.length)
    throw new ValidationError(`it holds ${stack.count} modes, more than the mirror has actuators`);
  return stack.rows().map((row) => finiteOnGrid(row, mirror, driven));
}

export async function readBasisFile(
  { basisFile, skippedModes, modes }: CalibrationSettings,
  mirror: MirrorDescription,
  driven = mirror.geometry.actuatorMap,
): Promise<Float32Array[]> {
  if (!basisFile)
    throw new ValidationError('there is no calibration.basisFile; give one, or set calibration.basis to "kl"');
  const all = await readDecoded(basisFile, (file) => modesIn(file, mirror, driven));
  if (all.length >= skippedModes + modes) return all.slice(skippedModes, skippedModes + modes);
  throw new ValidationError(
    `${basisFile} holds ${all.length} modes, too few for calibration.skippedModes and calibration.modes`,
  );
}
