// The ways in which an array can be a stack of things: counted along its first axis, or along its last.
import { rowsOf } from '../compute/index.js';
import type { UserArray } from '../formats/index.js';

export interface Stack {
  count: number;
  /** The shape of each thing, without axes of length 1. */
  item: number[];
  rows(): Float32Array[];
}

export const squeezed = (shape: number[]): number[] => shape.filter((extent) => extent !== 1);

function columnsOf(data: Float32Array, count: number): Float32Array[] {
  const columns = rowsOf(new Float32Array(data.length), data.length / count);
  for (let index = 0; index < data.length; index++) columns[index % count][Math.floor(index / count)] = data[index];
  return columns;
}

/** By the first axis, by the last, and as a stack of one. */
export function stacksIn({ shape, data }: UserArray): Stack[] {
  const axes = squeezed(shape);
  const whole = { count: 1, item: axes, rows: () => [data] };
  if (axes.length < 2) return [whole];
  const [first, last] = [axes[0], axes.at(-1)!];
  let columns: Float32Array[] | undefined;
  return [
    { count: first, item: axes.slice(1), rows: () => rowsOf(data, data.length / first) },
    { count: last, item: axes.slice(0, -1), rows: () => (columns ??= columnsOf(data, last)) },
    whole,
  ];
}
