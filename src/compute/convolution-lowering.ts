// "Same" convolutions and their gradients as ONNX operations.
// Arguments and results are channels-first: images [n, channel, y, x], filters [out, in, k, k].
// A light layer, or one whose k is not 3, is the runtime's own convolution. Of the others, one from or to a single plane is a matrix product
// with that plane's nine shifts, and the rest are Winograd's.
import {
  constant,
  gather,
  isConstant,
  matMul,
  node,
  reshape,
  slice,
  transpose,
  type Value,
  withZeros,
} from './graph.js';
import { sizeOf } from './program.js';
import { convolveTiles, filterGradientOfTiles } from './winograd.js';

export const padsFor = (kernel: number) => ({ pads: { ints: Array.from({ length: 4 }, () => (kernel - 1) / 2) } });
const SAME = padsFor(3);

/** The runtime's quick kernels, for constant filters, take channels in fours. */
export const lackingChannels = (channels: number): number => -channels & 3;
// In float32 it has another for so few.
const MOST_LOOSE_CHANNELS = 7;

/** Exchanges the two outer axes with the two inner ones. Between layers these cancel. */
const turned = (image: Value): Value => transpose(image, [2, 3, 0, 1]);
const swapped = (filter: Value): Value => transpose(filter, [1, 0, 2, 3]);
const asRows = (value: Value, length: number): Value => reshape(value, [sizeOf(value.shape) / length, length]);
/** [y × x × n, channel] */
const pixelRows = (image: Value): Value => asRows(turned(image), image.shape[1]);

function imageOf(rows: Value, [samples, , height, width]: Value['shape']): Value {
  return turned(reshape(rows, [height, width, samples, rows.shape[1]]));
}

/** Nine filters that each pass one tap, in their own order or the reverse. */
function taps(isReversed: boolean): Value {
  const passes = (entry: number): number =>
    Number(entry % 9 === (isReversed ? 8 - Math.floor(entry / 9) : Math.floor(entry / 9)));
  return constant(
    Float32Array.from({ length: 81 }, (_, entry) => passes(entry)),
    [9, 1, 3, 3],
  );
}

const shiftsOf = (plane: Value, isTurned: boolean): Value =>
  pixelRows(node('Conv', [plane, taps(isTurned)], plane.shape.with(1, 9), SAME));

/** The filter is [in, out, 3, 3]. `isTurned` takes it as turned by 180°. */
function correlate(image: Value, filter: Value, isTurned: boolean): Value {
  const [inputs, outputs] = filter.shape;
  if (inputs === 1)
    return imageOf(matMul(shiftsOf(image, isTurned), transpose(asRows(filter, 9), [1, 0])), image.shape);
  if (outputs > 1) return turned(convolveTiles(turned(image), filter, isTurned));
  const byTap = imageOf(matMul(pixelRows(image), asRows(filter, 9)), image.shape);
  return node('ConvTranspose', [byTap, taps(!isTurned)], image.shape.with(1, 1), SAME);
}

/** Whether a layer is so little work that the dozen operations of `correlate` would cost more than they save. */
export const isLight = (samples: number, channels: number): boolean => samples === 1 && channels <= 32;

export function convolve(image: Value, filter: Value): Value {
  const [outputs, inputs, kernel] = filter.shape;
  if (kernel !== 3) return node('Conv', [image, filter], image.shape.with(1, outputs), padsFor(kernel));
  if (!isLight(image.shape[0], Math.max(outputs, inputs))) return correlate(image, swapped(filter), false);
  const lacking = inputs > MOST_LOOSE_CHANNELS && isConstant(filter) ? lackingChannels(inputs) : 0;
  const operands = [image, filter].map((operand) => withZeros(operand, 1, lacking, Float32Array));
  if (outputs > 1) return node('Conv', operands, image.shape.with(1, outputs), SAME);
  // `Conv` shifts every input plane nine times, and `ConvTranspose` every output plane.
  const turnedFilter = reshape(gather(asRows(filter, 9), [8, 7, 6, 5, 4, 3, 2, 1, 0], 1), [inputs, 1, 3, 3]);
  return node('ConvTranspose', [image, turnedFilter], image.shape.with(1, 1), SAME);
}

/** A per-channel addend becomes the bias of the convolution that made `image`, which lets the runtime fuse the layer. */
export function withBias(image: Value, addend: Value): Value | undefined {
  const unbiased = image.op.startsWith('Conv') && image.inputs.length === 2;
  if (!unbiased || addend.shape.join() !== `${image.shape[1]},1,1`) return undefined;
  return { ...image, inputs: [...image.inputs, reshape(addend, [image.shape[1]])] };
}

export function inputGradient(upstream: Value, filter: Value): Value {
  const [, inputs, kernel] = filter.shape;
  if (kernel !== 3) return node('ConvTranspose', [upstream, filter], upstream.shape.with(1, inputs), padsFor(kernel));
  const whole = correlate(upstream, filter, true);
  // In a roll-out only the newest planes depend on the policy, and the rest is then never computed.
  const plane = (input: number): Value =>
    correlate(upstream, slice(filter, [0, input, 0, 0], filter.shape.with(1, 1)), true);
  return Math.min(filter.shape[0], filter.shape[1]) > 1 ? turned({ ...turned(whole), plane }) : whole;
}

export function filterGradient(image: Value, upstream: Value, kernel: number): Value {
  if (kernel !== 3) {
    // With samples for channels, it is the image convolved with the upstream gradient.
    const shape = [image.shape[1], upstream.shape[1], kernel, kernel];
    return swapped(node('Conv', [swapped(image), swapped(upstream)], shape, padsFor(kernel)));
  }
  if (upstream.shape[1] > 1) return filterGradientOfTiles(turned(image), turned(upstream));
  const byTap = matMul(transpose(shiftsOf(upstream, true), [1, 0]), pixelRows(image));
  return reshape(transpose(byTap, [1, 0]), [1, image.shape[1], 3, 3]);
}
