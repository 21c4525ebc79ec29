// ONNX operations as immutable values. Shapes are static, so chains of views collapse as they are built.
import type { EightBits } from './int8-convolution.js';
import { type Shape, sizeOf } from './program.js';

export type Attribute = { int: number } | { float: number } | { ints: Shape };

type Data = Float32Array | BigInt64Array | Uint8Array | Int8Array;

export interface Value {
  /** An ONNX operator, after its domain if it has one, or `Input` or `Constant`. */
  op: string;
  shape: Shape;
  inputs: readonly Value[];
  attributes: Record<string, Attribute>;
  data?: Data;
  /** For an image stored with its channels last: one of them, channels-first, at less cost than all. */
  plane?: (channel: number) => Value;
  eightBits?: EightBits;
  /** For a transpose: what it was made from, with all that is known of that, and the order that leads back. */
  before?: { value: Value; order: Shape };
}

export function node(op: string, inputs: readonly Value[], shape: Shape, attributes: Value['attributes'] = {}): Value {
  return { op, shape, inputs, attributes };
}

export function constant(data: Data, shape: Shape): Value {
  return { ...node('Constant', [], shape), data };
}

export const scalar = (value: number): Value => constant(Float32Array.of(value), []);
export const integers = (values: Shape): Value => constant(BigInt64Array.from(values, BigInt), [values.length]);

export const isConstant = ({ op, inputs }: Value): boolean => op !== 'Input' && inputs.every(isConstant);

const sameShape = (a: Shape, b: Shape): boolean =>
  a.length === b.length && a.every((extent, axis) => extent === b[axis]);

export function reshape(value: Value, shape: Shape): Value {
  const source = value.op === 'Reshape' ? value.inputs[0] : value;
  if (sameShape(source.shape, shape)) return source;
  return source.data ? constant(source.data, shape) : node('Reshape', [source, integers(shape)], shape);
}

export function transpose(value: Value, order: Shape): Value {
  if (value.before && sameShape(value.before.order, order)) return value.before.value;
  const earlier = value.op === 'Transpose' && (value.attributes.perm as { ints: Shape }).ints;
  const [source, perm] = earlier ? [value.inputs[0], order.map((axis) => earlier[axis])] : [value, order];
  if (perm.every((axis, position) => axis === position)) return source;
  const shape = perm.map((axis) => source.shape[axis]);
  const before = { value, order: order.map((_, axis) => order.indexOf(axis)) };
  return { ...node('Transpose', [source], shape, { perm: { ints: perm } }), before };
}

export function slice(value: Value, begin: Shape, shape: Shape): Value {
  if (sameShape(value.shape, shape)) return value;
  const [stored] = value.inputs;
  const isOnePlane = viewOrder(value)?.join() === '2,3,0,1' && sameShape(value.shape.with(1, 1), shape);
  if (isOnePlane && stored.plane) return stored.plane(begin[1]);
  const end = begin.map((start, axis) => start + shape[axis]);
  return node('Slice', [value, integers(begin), integers(end)], shape);
}

export function concat(values: readonly Value[], axis: number): Value {
  if (values.length === 1) return values[0];
  const extent = values.reduce((sum, value) => sum + value.shape[axis], 0);
  return node('Concat', values, values[0].shape.with(axis, extent), { axis: { int: axis } });
}

/** Lengthened by `count` along an axis, in the same copy if it was joined along that. */
export function withZeros(value: Value, axis: number, count: number, Kind: new (length: number) => Data): Value {
  if (count === 0) return value;
  const shape = value.shape.with(axis, count);
  const isJoined = value.op === 'Concat' && (value.attributes.axis as { int: number }).int === axis;
  return concat([...(isJoined ? value.inputs : [value]), constant(new Kind(sizeOf(shape)), shape)], axis);
}

/** Negative amounts crop. */
export function pad(value: Value, before: Shape, after: Shape, fill = 0): Value {
  const shape = value.shape.map((extent, axis) => extent + before[axis] + after[axis]);
  return node('Pad', [value, integers([...before, ...after]), scalar(fill)], shape);
}

export function gather(value: Value, indices: Shape, axis: number): Value {
  const [shape, along] = [value.shape.with(axis, indices.length), { axis: { int: axis } }];
  // `Gather` copies each slice by a call, which takes six times as long for a single value.
  return sizeOf(shape) === indices.length
    ? node('GatherElements', [value, reshape(integers(indices), shape)], shape, along)
    : node('Gather', [value, integers(indices)], shape, along);
}

/** Over the last two axes. A plain matrix serves each of a batch. */
export function matMul(a: Value, b: Value): Value {
  const batch = (a.shape.length >= b.shape.length ? a : b).shape.slice(0, -2);
  return node('MatMul', [a, b], [...batch, a.shape.at(-2)!, b.shape.at(-1)!]);
}

/**
 * The order of the axes of an image that is a view of another. Work on it is done on that other and viewed alike,
 * so that a network's images stay in the layout that its convolutions want.
 */
function viewOrder(value: Value): Shape | undefined {
  return value.op === 'Transpose' && value.shape.length === 4
    ? (value.attributes.perm as { ints: Shape }).ints
    : undefined;
}

export function elementwise(
  op: string,
  operands: readonly Value[],
  shape: Shape,
  attributes: Value['attributes'] = {},
): Value {
  const view = operands.find((operand) => viewOrder(operand) && sameShape(operand.shape, shape));
  if (!view) return node(op, operands, shape, attributes);
  const [order, stored] = [viewOrder(view)!, view.inputs[0].shape];
  const asStored = (operand: Value): Value => {
    if (sizeOf(operand.shape) === 1) return operand;
    const fullRank = reshape(operand, [1, 1, 1, ...operand.shape].slice(-4));
    const turned = transpose(
      fullRank,
      order.map((_, axis) => order.indexOf(axis)),
    );
    // The runtime broadcasts slowly over short rows, such as a bias's.
    const plane = stored.with(0, 1);
    return turned.shape[0] === 1 && !sameShape(turned.shape, plane)
      ? node('Expand', [turned, integers(plane)], plane)
      : turned;
  };
  return transpose(node(op, operands.map(asStored), stored, attributes), order);
}

/** As a scalar. */
export const overAll = (op: string, value: Value): Value =>
  node(op, [viewOrder(value) ? value.inputs[0] : value], [], { keepdims: { int: 0 } });

/** Zero, or NaN unless every value is finite. Rounding to integers would hide that from the guard. */
export const taint = (value: Value): Value => node('Mul', [overAll('ReduceSum', value), scalar(0)], []);

export function reduce(op: 'ReduceSum' | 'ReduceMean' | 'ReduceMax', value: Value, axes: Shape): Value {
  const shape = value.shape.map((extent, axis) => (axes.includes(axis) ? 1 : extent));
  if (sizeOf(shape) === sizeOf(value.shape)) return value;
  const order = viewOrder(value);
  if (order)
    return transpose(
      reduce(
        op,
        value.inputs[0],
        axes.map((axis) => order[axis]),
      ),
      order,
    );
  return node(op, [value, integers(axes)], shape);
}
