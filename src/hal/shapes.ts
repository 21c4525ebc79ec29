// Mirror shapes and actuator maps as users give them. What does not fit is refused with a `ValidationError`.
import { ValidationError } from '../errors.js';
import type { UserArray } from '../formats/index.js';
import type { MirrorDescription } from './bench.js';
import { MirrorLimits, totalStroke } from './limits.js';

/** From one value for each cell of the grid, or for each actuator in the mirror's order. */
export function onGrid(
  values: Float32Array,
  { geometry: { actuatorMap, actuatorsAcross }, actuators: cells }: MirrorDescription,
  shape = [values.length],
): Float32Array {
  const axes = shape.filter((extent) => extent !== 1);
  if (axes.length > 1 && axes.join() !== `${actuatorsAcross},${actuatorsAcross}`) {
    throw new ValidationError(
      `it has shape [${shape.join(', ')}], but the mirror's grid is ${actuatorsAcross} × ${actuatorsAcross}`,
    );
  }
  if (values.length === actuatorMap.length) return values.map((value, cell) => (actuatorMap[cell] ? value : 0));
  if (values.length !== cells.length) {
    throw new ValidationError(
      `it has ${values.length} values, but the mirror has ${cells.length} actuators on a ${actuatorsAcross} × ${actuatorsAcross} grid`,
    );
  }
  const grid = new Float32Array(actuatorMap.length);
  cells.forEach((cell, actuator) => (grid[cell] = values[actuator]));
  return grid;
}

export function requireWithinLimits(shape: Float32Array, mirror: MirrorDescription): Float32Array {
  const { strokeMin, strokeMax, geometry, maxNeighbourStep = Infinity, maxTotalStroke = Infinity } = mirror;
  const cell = shape.findIndex((value) => !(value >= Math.fround(strokeMin) && value <= Math.fround(strokeMax)));
  if (cell >= 0) {
    const place = `[${Math.floor(cell / geometry.actuatorsAcross)}, ${cell % geometry.actuatorsAcross}]`;
    throw new ValidationError(
      `actuator ${place} would be at ${shape[cell].toPrecision(3)}, outside the stroke of ${strokeMin} to ${strokeMax} command units`,
    );
  }
  const [step, total] = [new MirrorLimits(mirror).steepestStep(shape), totalStroke(shape)];
  if (step > Math.fround(maxNeighbourStep))
    throw new ValidationError(
      `two neighbours would differ by ${step.toPrecision(3)}, over mirror.maxNeighbourStep (${maxNeighbourStep})`,
    );
  if (total > Math.fround(maxTotalStroke))
    throw new ValidationError(
      `the commands would add up to ${total.toPrecision(3)}, over mirror.maxTotalStroke (${maxTotalStroke})`,
    );
  return shape;
}

/** `numbers` are those that the map gives its `cells`, in order. A mask has none. */
export function actuatorsOnGrid(map: Float32Array): { cells: number[]; numbers?: number[] } {
  if (!map.every((value) => Number.isInteger(value) || Number.isNaN(value)))
    throw new ValidationError(
      'an actuator map holds whole numbers: 1 or its number for each actuator, and otherwise 0',
    );
  // Where something else marks the empty cells, a single 0 among numbers is the first of them.
  const countsFromZero =
    map.some((value) => !(value >= 0)) && map.filter((value) => value === 0).length === 1 && map.includes(2);
  const cells = [...map.keys()].filter((cell) => map[cell] >= (countsFromZero ? 0 : 1));
  if (cells.length === 0) throw new ValidationError('it marks no actuator');
  if (cells.every((cell) => map[cell] === map[cells[0]])) return { cells };
  const numbers = cells.sort((a, b) => map[a] - map[b]).map((cell) => map[cell]);
  const repeated = numbers.find((number, index) => number === numbers[index - 1]);
  if (repeated === undefined) return { cells, numbers };
  throw new ValidationError(`it gives several actuators the number ${repeated}; give each its own, or all of them 1`);
}

function isSymmetric(places: number[][]): boolean {
  const [ySum, xSum] = [0, 1].map((axis) => (2 * places.reduce((sum, place) => sum + place[axis], 0)) / places.length);
  const all = new Set(places.map(String));
  return all.size === places.length && places.every(([y, x]) => all.has(String([ySum - y, xSum - x])));
}

/** From a list of [y, x] either way round, or a table whose heading says which is which. Undefined for other shapes. */
export function listedPlaces(array: UserArray): number[][] | undefined {
  const { shape, data, columns = [] } = array;
  if (shape.length !== 2 || !shape.includes(2)) return undefined;
  if (!data.every((value) => Number.isInteger(value) && value >= 0))
    throw new ValidationError('it must hold whole numbers, counted from 0');
  const count = data.length / 2;
  const places = Array.from({ length: count }, (_, index) =>
    shape[1] === 2 ? [data[2 * index], data[2 * index + 1]] : [data[index], data[count + index]],
  );
  // pandas heads two unnamed columns so. A mirror is the same when it is turned by half, which tells that from a place.
  if (
    'columns' in array &&
    columns.length === 0 &&
    shape[1] === 2 &&
    places[0].join() === '0,1' &&
    !isSymmetric(places)
  ) {
    if (isSymmetric(places.slice(1))) return places.slice(1);
    throw new ValidationError('its first row, 0,1, may be a heading or an actuator; give it the heading y,x');
  }
  const isXFirst = /^(x|col)|[\s_](x|col\w*)$/i.test(columns[0] ?? '');
  return isXFirst ? places.map((place) => place.toReversed()) : places;
}
