// Files as NumPy and FITS writers make them.
import { writeFits, type Header } from '../../src/formats/index.js';

export const fits = (data: ArrayLike<number>, shape: number[], header: Header = {}): Uint8Array =>
  writeFits([{ header, shape, data: Float32Array.from(data) }]);

/** `body` is stored as it is, whatever `descr` says. */
export function rawNpy(descr: string, shape: number[], body: Uint8Array, isFortran = false): Buffer {
  const fields = `{'descr': '${descr}', 'fortran_order': ${isFortran ? 'True' : 'False'}, 'shape': (${shape.map((extent) => `${extent},`).join(' ')}), }`;
  return Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00\x76\x00${fields.padEnd(117)}\n`, 'latin1'), body]);
}

export const npy = (data: ArrayLike<number>, shape: number[]): Buffer =>
  rawNpy('<f8', shape, new Uint8Array(Float64Array.from(data).buffer));

/** From [count, length] to [length, count]. */
export const transposed = (data: Float32Array, count: number): Float32Array =>
  data.map((_, index) => data[(index % count) * (data.length / count) + Math.floor(index / count)]);
