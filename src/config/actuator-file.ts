// A mirror's actuators from a user's FITS file.
import { readFileSync } from 'node:fs';
import { rowsOf } from '../compute/index.js';
import { InputError, reasonOf } from '../errors.js';
import { readFits } from '../formats/index.js';

function placesIn(file: Uint8Array, across: number): number[][] {
  const image = readFits(file).find(({ data }) => data.length > 0);
  if (!image) throw new Error('it holds no image');
  const { shape, data } = image;
  if (!data.every((value) => Number.isInteger(value) && value >= 0))
    throw new Error('it must hold whole numbers, counted from 0');
  if (shape.join() === `${across},${across}` && data.every((value) => value <= 1) && data.includes(1)) {
    return [...data.keys()].filter((cell) => data[cell]).map((cell) => [Math.floor(cell / across), cell % across]);
  }
  if (shape.length === 2 && shape[1] === 2) return rowsOf(data, 2).map((place) => [...place]);
  if (shape.length === 2 && shape[0] === 2)
    return Array.from({ length: shape[1] }, (_, index) => [data[index], data[shape[1] + index]]);
  throw new Error(
    `it has shape [${shape.join(', ')}], and must be a list of [y, x] or a ${across} × ${across} grid of 0 and 1`,
  );
}

export function readActuators(path: string, across: number): number[][] {
  try {
    return placesIn(readFileSync(path), across);
  } catch (error) {
    throw new InputError(`cannot read mirror.actuatorFile ${path}: ${reasonOf(error)}`);
  }
}
