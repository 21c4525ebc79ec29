// The simulator's maps from users' files: the pupil's transmission, wavefronts and recorded vibration.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { mean } from '../compute/index.js';
import { type FitsImage, FormatError, type Header, readArray, statedNm } from '../formats/index.js';
import { type Pupil, pupilOf } from './field.js';

export const MAX_PUPIL_PIXELS = 640;

export function pupilIn(file: Uint8Array): Pupil {
  const { shape, data } = readArray(file);
  const pixels = shape.at(-1)!;
  if (data.length !== pixels ** 2 || shape.at(-2) !== pixels || pixels > MAX_PUPIL_PIXELS)
    throw new FormatError(
      `it has shape [${shape.join(', ')}], and a pupil is one square image of up to ${MAX_PUPIL_PIXELS} pixels`,
    );
  // A mask is often saved with NaN, or with 255, for one of its two values.
  const values = data.map((value) => (Number.isNaN(value) ? 0 : value));
  const highest = values.reduce((most, value) => Math.max(most, value));
  if (!(highest > 0 && highest < Infinity) || values.some((value) => value < 0))
    throw new FormatError('a pupil must be finite, nowhere negative, and lit somewhere');
  return pupilOf(values.map((value) => value / highest));
}

const nmPerUnit = (header: Header): number => statedNm(header, 'nm') ?? 1;

/** One image or a cube of them, in nm, with zero wherever the pupil is dark. */
export function wavefrontsIn(file: Uint8Array, { pixels, transmission }: Pupil): FitsImage {
  const { header, shape, data } = readArray(file);
  if (shape.length > 3 || shape.slice(-2).join() !== `${pixels},${pixels}`)
    throw new FormatError(
      `it has shape [${shape.join(', ')}], and this pupil needs [${pixels}, ${pixels}] or [n, ${pixels}, ${pixels}]`,
    );
  const scale = nmPerUnit(header);
  for (let index = 0; index < data.length; index++) {
    const pixel = index % transmission.length;
    data[index] = transmission[pixel] === 0 ? 0 : scale * data[index];
    if (Number.isFinite(data[index])) continue;
    const place = `[${Math.floor(pixel / pixels)}, ${pixel % pixels}] of image ${Math.floor(index / transmission.length)}`;
    throw new FormatError(`it holds ${data[index]} inside the pupil, at ${place}`);
  }
  return { header, shape, data };
}

/** [frames, 2] in nm, about its mean. The file may have them either way round. */
export function recordedVibration(path: string): Float32Array {
  return readMap('simulator.vibrationFile', path, (file) => {
    const { header, shape, data, columns = [] } = readArray(file);
    const frames = data.length / 2;
    if (shape.length !== 2 || !shape.includes(2) || frames < 3)
      throw new FormatError(`it has shape [${shape.join(', ')}], and tip and tilt need [frames, 2] or [2, frames]`);
    const order = /^(tilt|y)/i.test(columns[0]) && /^(tip|x)/i.test(columns[1]) ? [1, 0] : [0, 1];
    const at = (frame: number, mode: number): number =>
      data[shape[0] === 2 ? mode * frames + frame : 2 * frame + order[mode]];
    const means = [0, 1].map((mode) => mean(Array.from({ length: frames }, (_, frame) => at(frame, mode))));
    if (!means.every(Number.isFinite)) throw new FormatError('it holds values that are not finite');
    const scale = nmPerUnit(header);
    return data.map((_, index) => scale * (at(index >> 1, index & 1) - means[index & 1]));
  });
}

// As each was first read on this thread, so that moving or editing a file does not change a running bench.
const files = new Map<string, Uint8Array>();

export const mapDigest = (path: string): string =>
  path && readMap('', path, (file) => createHash('sha256').update(file).digest('hex'));

export function readMap<Content>(key: string, path: string, decode: (file: Uint8Array) => Content): Content {
  try {
    if (!files.has(path)) files.set(path, readFileSync(path));
    return decode(files.get(path)!);
  } catch (cause) {
    throw new FormatError(`cannot read ${key} ${path}`, { cause });
  }
}
