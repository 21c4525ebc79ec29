// A dark, a reference or a mask of valid pixels from a user's file. What does not fit is refused with a `ValidationError`.
import { dot, meanRow, mixRows, norm, runEagerly, sizeOf } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { readArray, unitOf, type UserArray } from '../formats/index.js';
import { type CameraDescription, signalProcessing, signalProgram } from '../hal/index.js';
import type { Bundle } from './calibration.js';
import { hasTwoMaps, misshapen, signalLayouts } from './signal-layouts.js';
import { squeezed, stacksIn } from './stacks.js';

const COUNTS = /^(|adus?|dn|counts?|cts?)$/i;
const LEAST_LIKENESS = 0.9;
// Of a raw frame's pixels. Noise and dead ones may lie far under the dark.
const MOST_UNDER_DARK = 0.01;

function requireFinite(values: Float32Array): Float32Array {
  const index = values.findIndex((value) => !Number.isFinite(value));
  if (index < 0) return values;
  throw new ValidationError(`it holds values that are not finite, such as ${values[index]} at pixel ${index}`);
}

const framesIn = (array: UserArray, { shape }: CameraDescription): Float32Array[] | undefined =>
  stacksIn(array)
    .find(({ item, count }) => item.join() === shape.join() || (count === 1 && item.join() === String(sizeOf(shape))))
    ?.rows();

const signalsIn = ({ shape, data }: UserArray, camera: CameraDescription, valid?: Float32Array): Float32Array[] =>
  signalLayouts(camera, valid)
    .filter((layout) => layout.shape.join() === squeezed(shape).join())
    .map((layout) => layout.toSignal(data));

/** One frame, or several. */
export function darkFramesIn(file: Uint8Array, camera: CameraDescription): Float32Array[] {
  const array = readArray(file, 'DARK');
  const [frames, unit] = [framesIn(array, camera), unitOf(array.header)];
  if (!frames)
    throw new ValidationError(`it has shape [${array.shape.join(', ')}], but a frame has [${camera.shape.join(', ')}]`);
  if (!COUNTS.test(unit))
    throw new ValidationError(`its BUNIT is ${JSON.stringify(unit)}; convert it to the camera's counts in one frame`);
  return frames.map(requireFinite);
}

/** One map of it serves for both of a pair. */
export function validPixelsIn(file: Uint8Array, camera: CameraDescription): Float32Array {
  const array = readArray(file, 'VALID', 'MASK');
  const data = array.data.map((value) => Number(value > 0));
  if (array.data.some((value) => value > 0 && !Number.isInteger(value)))
    throw new ValidationError('a mask holds 1 for each valid pixel, and otherwise 0; this one holds fractions');
  if (!data.includes(1)) throw new ValidationError('it marks no pixel as valid');
  const [rows, width] = signalProcessing(camera).shape;
  const half = (rows * width) / 2;
  if (hasTwoMaps(camera) && [`${rows / 2},${width}`, String(half)].includes(squeezed(array.shape).join()))
    return Float32Array.from([...data, ...data]);
  const masks = signalsIn({ ...array, data }, camera);
  if (masks.length === 0)
    throw new ValidationError(`it has shape [${array.shape.join(', ')}], but the signal has [${rows}, ${width}]`);
  if (masks.length === 1 || !hasTwoMaps(camera)) return masks[0];
  const mask = masks.find((values) => values.every((value, index) => value === values[index % half]));
  if (mask) return mask;
  throw new ValidationError('its order is ambiguous, since its two maps differ; save it as an image');
}

/** From a signal, or from camera frames with or without their dark, at any brightness. */
export function referenceIn(file: Uint8Array, camera: CameraDescription, bundle: Bundle): Float32Array {
  const { dark, validPixels: valid, reference: measured } = bundle;
  if (!dark || !valid)
    throw new ValidationError('it needs a dark and valid pixels; import those first, or run calibration.run');
  const array = readArray(file, 'REFERENCE');
  const masked = (signal: Float32Array): Float32Array =>
    requireFinite(signal.map((value, index) => (valid[index] ? value : 0)));
  const signals = signalsIn(array, camera, valid);
  if (hasTwoMaps(camera) && signals.length > 0) {
    const isLikeMeasured = (signal: Float32Array): boolean =>
      measured !== undefined && dot(signal, measured) > LEAST_LIKENESS * norm(signal) * norm(measured);
    const signal =
      signals.length === 1 ? signals[0] : signals.find((one) => isLikeMeasured(one.map((value) => value || 0)));
    if (signal) return masked(signal);
    throw new ValidationError(
      'its order is ambiguous: its x and y could follow each other, lie side by side or alternate; save it as [2, y, x]',
    );
  }

  const frames = framesIn(array, camera) ?? signals;
  if (frames.length === 0) throw misshapen(array, 'a reference', camera, valid);
  const frame = meanRow(frames);
  // A frame that still holds its dark is nowhere far under it. One that was cut to its valid pixels cannot tell.
  const under = frame.filter((value, pixel) => dark[pixel] > 0 && !(value >= dark[pixel] / 2)).length;
  const light = under > MOST_UNDER_DARK * frame.length ? frame : mixRows([frame, dark], [1, -1]);
  const pixels = hasTwoMaps(camera) ? light.map((value) => value || 0) : masked(light);
  const total = pixels.reduce((sum, value) => sum + value);
  if (!(total > 0 && total < Infinity)) throw new ValidationError('it holds no light; give a frame of the lit sensor');
  const inputs = { pixels: mixRows([pixels], [pixels.length / total]), dark: new Float32Array(dark.length), valid };
  return runEagerly(signalProgram(camera), inputs).signal;
}
