// 3 × 3 "same" convolutions and their gradients as ONNX operations.
// Everything here is channels-first: images [n, channel, y, x], filters [out, in, 3, 3].
import { concat, constant, integers, node, pad, reduce, reshape, transpose, type Value } from './graph.js';

const SAME = { pads: { ints: [1, 1, 1, 1] } };
const TAPS = [-1, 0, 1];

/** Turns a filter by 180° and swaps its channel axes, which exchanges `Conv` and `ConvTranspose`. */
function adjoint(filter: Value): Value {
  const [outputs, inputs] = filter.shape;
  const taps = reshape(transpose(filter, [1, 0, 2, 3]), [inputs, outputs, 9]);
  const reversed = node('Gather', [taps, integers([8, 7, 6, 5, 4, 3, 2, 1, 0])], taps.shape, { axis: { int: 2 } });
  return reshape(reversed, [inputs, outputs, 3, 3]);
}

export function convolve(image: Value, filter: Value): Value {
  const [outputs, inputs] = filter.shape;
  const shape = image.shape.with(1, outputs);
  // `Conv` shifts every input plane nine times and `ConvTranspose` every output plane, so a narrowing layer takes that.
  return outputs * 4 <= inputs
    ? node('ConvTranspose', [image, adjoint(filter)], shape, SAME)
    : node('Conv', [image, filter], shape, SAME);
}

export function inputGradient(upstream: Value, filter: Value): Value {
  return convolve(upstream, adjoint(filter));
}

/** A per-channel addend becomes the bias of the convolution that made `image`, which lets the runtime fuse the layer. */
export function withBias(image: Value, addend: Value): Value | undefined {
  const unbiased = image.op.startsWith('Conv') && image.inputs.length === 2;
  if (!unbiased || addend.shape.join() !== `${image.shape[1]},1,1`) return undefined;
  return { ...image, inputs: [...image.inputs, reshape(addend, [image.shape[1]])] };
}

/** `result[y][x] = image[y + down][x + right]`, zero outside, with each plane flattened. */
function shifted(image: Value, down: number, right: number): Value {
  const [batch, channels, height, width] = image.shape;
  const flat = reshape(image, [batch, channels, height * width]);
  const offset = down * width + right;
  if (offset === 0) return flat;
  const moved = pad(flat, [0, 0, -offset], [0, 0, offset]);
  if (right === 0) return moved;
  const wrappedColumn = right > 0 ? width - 1 : 0;
  const mask = Float32Array.from({ length: height * width }, (_, cell) => Number(cell % width !== wrappedColumn));
  return node('Mul', [moved, constant(mask, [height * width])], flat.shape);
}

/**
 * The nine taps are shared out between the operands, so that one matrix product gives them all:
 * three shifts each, or all nine on an upstream gradient of one plane.
 */
export function filterGradient(image: Value, upstream: Value): Value {
  const [batch, inputs] = image.shape;
  const outputs = upstream.shape[1];
  const [upstreamTaps, imageTaps] = outputs === 1 ? [TAPS, [0]] : [[0], TAPS];
  const rows = concat(
    TAPS.flatMap((down) => upstreamTaps.map((right) => shifted(upstream, -down, -right))),
    1,
  );
  const columns = concat(
    imageTaps.map((right) => shifted(image, 0, right)),
    1,
  );
  const perSample = node('MatMul', [rows, transpose(columns, [0, 2, 1])], [batch, rows.shape[1], columns.shape[1]]);
  const total = reduce('ReduceSum', perSample, [0]);
  return outputs === 1
    ? transpose(reshape(total, [3, 3, 1, inputs]), [2, 3, 0, 1])
    : transpose(reshape(total, [3, outputs, 3, inputs]), [1, 3, 0, 2]);
}
