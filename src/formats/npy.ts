// NumPy's .npy, by npyjs. That leaves the byte order, Fortran order and the length of the data to its caller.
import { type NpyArray, parse } from 'npyjs';
import type { FitsImage } from './fits.js';
import { FormatError } from './format-error.js';

const DESCRIPTION = /('descr'\s*:\s*')([<>|])([a-zA-Z])(\d*)/;
const HEAD_BYTES = 256;
const TEXT_BYTES = 4096;
const SWAPS = { 2: 'swap16', 4: 'swap32', 8: 'swap64' } as const;

export const isNpy = (file: Buffer): boolean => file.toString('latin1', 0, 6) === '\x93NUMPY';

function parsed(file: Uint8Array<ArrayBuffer>): NpyArray {
  try {
    return parse(file.buffer, { convertFloat16: false });
  } catch {
    throw new FormatError('the .npy data are cut short, or their header is damaged');
  }
}

function inRowOrder(data: Float32Array, shape: number[]): Float32Array {
  const strides = shape.map((_, axis) => shape.slice(axis + 1).reduce((size, extent) => size * extent, 1));
  const ordered = new Float32Array(data.length);
  for (let index = 0; index < data.length; index++) {
    let [rest, place] = [index, 0];
    for (let axis = 0; axis < shape.length; axis++) {
      place += (rest % shape[axis]) * strides[axis];
      rest = Math.floor(rest / shape[axis]);
    }
    ordered[place] = data[index];
  }
  return ordered;
}

/** A short string as text. Undefined for what is neither that nor real numbers: objects, which are pickles, are never opened. */
export function readNpy(file: Buffer): FitsImage | string | undefined {
  const description = DESCRIPTION.exec(file.toString('latin1', 0, HEAD_BYTES));
  if (!description) return undefined;
  const [, key, order, kind, width] = description;
  const copy = new Uint8Array(file);
  if (kind === 'U' && file.length <= TEXT_BYTES) return Array.from(parsed(copy).data as unknown as string[]).join(' ');
  if (kind === 'S' && file.length <= TEXT_BYTES)
    return file.toString('latin1', file.indexOf('\n', description.index) + 1).replaceAll('\0', '');
  if (!'biuf'.includes(kind) || !['1', '2', '4', '8'].includes(width)) return undefined;
  // npyjs reads only little-endian numbers, and makes a slow list of booleans.
  copy.set(Buffer.from(`<${kind === 'b' ? 'u' : kind}`), description.index + key.length);
  const { data: stored, shape, fortranOrder, dtype } = parsed(copy);
  const count = shape.reduce((size, extent) => size * extent, 1);
  if (!shape.every((extent) => Number.isInteger(extent) && extent >= 0) || count * Number(width) !== stored.byteLength)
    throw new FormatError(`the .npy data are cut short, or too long for their shape [${shape.join(', ')}]`);
  if (order === '>' && width !== '1') Buffer.from(copy.buffer, stored.byteOffset)[SWAPS[Number(width) as 2]]();
  const values = dtype === 'f2' ? new Float16Array(copy.buffer, stored.byteOffset) : (stored as Float64Array);
  const data = dtype === 'i8' || dtype === 'u8' ? Float32Array.from(values, Number) : new Float32Array(values);
  return { header: {}, shape, data: fortranOrder ? inRowOrder(data, shape) : data };
}
