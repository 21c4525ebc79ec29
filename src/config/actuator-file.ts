// A mirror's actuators from a user's file.
import { readFileSync } from 'node:fs';
import { InputError, reasonOf } from '../errors.js';
import { readArray } from '../formats/index.js';
import { actuatorsOnGrid, listedPlaces } from '../hal/index.js';

function placesIn(file: Uint8Array, across: number): number[][] {
  const array = readArray(file);
  const { shape, data } = array;
  if (shape.filter((extent) => extent > 1).join() === `${across},${across}`) {
    const { cells, numbers = [] } = actuatorsOnGrid(data);
    // A gap would send every later command to its neighbour.
    const gap = numbers.findIndex((number, index) => number !== Math.min(numbers[0], 1) + index);
    if (gap >= 0) throw new Error(`it has no actuator ${numbers[gap] - 1}; number them without gaps, from 0 or 1`);
    return cells.map((cell) => [Math.floor(cell / across), cell % across]);
  }
  const places = listedPlaces(array);
  if (places) return places;
  throw new Error(
    `it has shape [${shape.join(', ')}], and must be a list of [y, x] or a ${across} × ${across} grid with 1 or its number for each actuator`,
  );
}

export function readActuators(path: string, across: number): number[][] {
  try {
    return placesIn(readFileSync(path), across);
  } catch (error) {
    throw new InputError(`cannot read mirror.actuatorFile ${path}: ${reasonOf(error)}`);
  }
}
