// ONNX operations as immutable values. Shapes are static, so chains of views collapse as they are built.
import { type Shape, sizeOf } from './program.js';

export type Attribute = { int: number } | { float: number } | { ints: Shape };

export interface Value {
  /** An ONNX operator, or `Input` or `Constant`. */
  op: string;
  shape: Shape;
  inputs: readonly Value[];
  attributes: Record<string, Attribute>;
  data?: Float32Array | BigInt64Array;
}

export function node(op: string, inputs: readonly Value[], shape: Shape, attributes: Value['attributes'] = {}): Value {
  return { op, shape, inputs, attributes };
}

export function constant(data: Float32Array | BigInt64Array, shape: Shape): Value {
  return { ...node('Constant', [], shape), data };
}

export const scalar = (value: number): Value => constant(Float32Array.of(value), []);
export const integers = (values: Shape): Value => constant(BigInt64Array.from(values, BigInt), [values.length]);

const sameShape = (a: Shape, b: Shape): boolean =>
  a.length === b.length && a.every((extent, axis) => extent === b[axis]);

export function reshape(value: Value, shape: Shape): Value {
  const source = value.op === 'Reshape' ? value.inputs[0] : value;
  if (sameShape(source.shape, shape)) return source;
  return source.data ? constant(source.data, shape) : node('Reshape', [source, integers(shape)], shape);
}

export function transpose(value: Value, order: Shape): Value {
  if (value.op === 'Transpose') {
    const { ints: earlier } = value.attributes.perm as { ints: Shape };
    return transpose(
      value.inputs[0],
      order.map((axis) => earlier[axis]),
    );
  }
  if (order.every((axis, position) => axis === position)) return value;
  return node(
    'Transpose',
    [value],
    order.map((axis) => value.shape[axis]),
    { perm: { ints: order } },
  );
}

export function slice(value: Value, begin: Shape, shape: Shape): Value {
  if (sameShape(value.shape, shape)) return value;
  const end = begin.map((start, axis) => start + shape[axis]);
  return node('Slice', [value, integers(begin), integers(end)], shape);
}

export function concat(values: readonly Value[], axis: number): Value {
  if (values.length === 1) return values[0];
  const extent = values.reduce((sum, value) => sum + value.shape[axis], 0);
  return node('Concat', values, values[0].shape.with(axis, extent), { axis: { int: axis } });
}

/** Negative amounts crop. */
export function pad(value: Value, before: Shape, after: Shape, fill = 0): Value {
  const shape = value.shape.map((extent, axis) => extent + before[axis] + after[axis]);
  return node('Pad', [value, integers([...before, ...after]), scalar(fill)], shape);
}

export function reduce(op: 'ReduceSum' | 'ReduceMean', value: Value, axes: Shape): Value {
  const shape = value.shape.map((extent, axis) => (axes.includes(axis) ? 1 : extent));
  return sizeOf(shape) === sizeOf(value.shape) ? value : node(op, [value, integers(axes)], shape);
}
