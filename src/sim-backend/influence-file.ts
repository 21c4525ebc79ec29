// A measured influence function, from a user's image, as a few separable terms.
import * as tf from '@tensorflow/tfjs';
import { matrixOf, symmetricEigen, times, timesTransposed } from '../compute/index.js';
import { FormatError, readArray } from '../formats/index.js';
import { onMirror, type Registration } from '../optics/index.js';
import { readMap } from './maps.js';
import type { Profiles } from './mirror.js';

const MOST_PIXELS = 1024;
const REACH_PITCHES = 4;
const SAMPLES_PER_PITCH = 16;
const MOST_TERMS = 6;
// Of the first term's power.
const WEAKEST_TERM = 1e-5;

/** Zero beyond the ends. */
function interpolated(valueAt: (index: number) => number | undefined, position: number): number {
  const below = Math.floor(position);
  return (1 + below - position) * (valueAt(below) ?? 0) + (position - below) * (valueAt(below + 1) ?? 0);
}

/** Its height at so many pitches from the middle of the image, over its peak. */
export function readInfluence(path: string): (y: number, x: number) => number {
  return readMap('simulator.influenceFile', path, (file) => {
    const { header, shape, data } = readArray(file);
    const [side, pitch] = [shape.at(-1)!, Number(header.PITCH)];
    if (data.length !== side ** 2 || shape.at(-2) !== side || side > MOST_PIXELS)
      throw new FormatError(`it has shape [${shape.join(', ')}], not one square image of up to ${MOST_PIXELS} pixels`);
    if (!(pitch >= 2 && pitch < side))
      throw new FormatError(
        'it needs a card PITCH (in .npz a member, in text a line "# PITCH = 8") with the pixels from one actuator to the next, at least 2',
      );
    const values = data.map((value) => (Number.isNaN(value) ? 0 : value));
    const peak = values.reduce((most, value) => (Math.abs(value) > Math.abs(most) ? value : most));
    const pixel = (row: number, column: number): number =>
      Math.min(row, column) < 0 || Math.max(row, column) >= side ? 0 : values[row * side + column] / peak;
    const heightAt = (y: number, x: number): number =>
      interpolated(
        (row) => interpolated((column) => pixel(row, column), x * pitch + (side - 1) / 2),
        y * pitch + (side - 1) / 2,
      );
    if (heightAt(0, 0) > 0.8) return heightAt;
    throw new FormatError('an influence function must be finite, and have its peak in the middle of the image');
  });
}

/** `offsets` are as for `gaussianProfiles`. The function turns and flips with the mirror. */
export function measuredInfluence(path: string, offsets: number[][][], registration: Registration): Profiles {
  const [heightAt, side] = [readInfluence(path), 2 * REACH_PITCHES * SAMPLES_PER_PITCH + 1];
  const turn: Registration = { ...registration, scale: 1, shiftPitches: [0, 0] };
  const pitches = (sample: number): number => sample / SAMPLES_PER_PITCH - REACH_PITCHES;
  const image = matrixOf(side, side, (y, x) => heightAt(...onMirror(turn, [pitches(y), pitches(x)])));
  const { values, vectors } = symmetricEigen(timesTransposed(image, image));
  const terms = Math.min(MOST_TERMS, values.filter((value) => value > WEAKEST_TERM * values[0]).length);
  const columns = vectors.subMatrix(0, terms - 1, 0, side - 1);
  const [alongY, alongX] = [columns, times(columns, image)].map((profiles, axis) => {
    const rows = profiles.to2DArray();
    const sampled = (row: number[], offset: number): number =>
      interpolated((sample) => row[sample], (offset + REACH_PITCHES) * SAMPLES_PER_PITCH);
    return tf.tensor(offsets[axis].map((pixel) => rows.flatMap((row) => pixel.map((offset) => sampled(row, offset)))));
  });
  return { alongY, alongX };
}
