// The orders in which labs keep a sensor's signal: whole or only its valid values, and two maps in several ways.
import { sizeOf } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import type { UserArray } from '../formats/index.js';
import { type CameraDescription, signalProcessing } from '../hal/index.js';
import { squeezed } from './stacks.js';

export interface SignalLayout {
  shape: number[];
  /** Values that the layout leaves out are zero. */
  toSignal(values: Float32Array): Float32Array;
}

export const hasTwoMaps = ({ signal, pupils }: CameraDescription): boolean => signal !== 'pixels' && pupils.length > 0;

/** Where several have one shape, ours comes first. */
export function signalLayouts(camera: CameraDescription, valid?: Float32Array): SignalLayout[] {
  const { shape } = signalProcessing(camera);
  const [size, [rows, width]] = [sizeOf(shape), shape];
  const [half, height] = [size / 2, rows / 2];
  const order = (place: (index: number) => number): number[] =>
    Array.from({ length: size }, (_, index) => place(index));
  const layout = (extents: number[], places: number[]): SignalLayout => ({
    shape: squeezed(extents),
    toSignal(values) {
      const signal = new Float32Array(size);
      for (let index = 0; index < places.length; index++) signal[places[index]] = values[index];
      return signal;
    },
  });
  const ours = order((index) => index);
  const validOf = (places: number[]): number[] => places.filter((place) => valid?.[place]);
  const vectors = (places: number[]): SignalLayout[] =>
    [places, validOf(places)].map((kept) => layout([kept.length], kept));
  if (!hasTwoMaps(camera)) return [layout(shape, ours), ...vectors(ours)];

  const sideBySide = order((index) => {
    const strip = Math.floor(index / width);
    return (strip % 2) * half + (strip >> 1) * width + (index % width);
  });
  const paired = order((index) => (index % 2) * half + (index >> 1));
  const pairs = validOf(ours).length / 2;
  return [
    layout(shape, ours),
    layout([2, height, width], ours),
    layout([height, 2 * width], sideBySide),
    layout([height, width, 2], paired),
    layout([2, pairs], validOf(ours)),
    layout([pairs, 2], validOf(paired)),
    ...[ours, sideBySide, paired].flatMap(vectors),
  ];
}

export function misshapen(array: UserArray, what: string, camera: CameraDescription, valid?: Float32Array): Error {
  const count = valid?.filter(Boolean).length;
  return new ValidationError(
    `it has shape [${array.shape.join(', ')}], but ${what} needs the signal's [${signalProcessing(camera).shape.join(', ')}]` +
      `${count ? ` or its ${count} valid values` : ''}; if it is over other valid pixels, import those first as valid-pixels`,
  );
}
