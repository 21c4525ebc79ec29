// The closed list of TensorFlow.js kernels that a program may use, each as ONNX operations.
import * as tf from '@tensorflow/tfjs';
import { convolve, filterGradient, inputGradient, isLight, withBias } from './convolution-lowering.js';
import {
  concat,
  constant,
  elementwise as ofShape,
  gather,
  matMul as batchedMatMul,
  node,
  pad,
  reduce,
  reshape,
  scalar,
  slice,
  transpose,
  type Value,
} from './graph.js';
import { afterBias, afterRectifier, type Int8Layers } from './int8-convolution.js';
import { rowProduct } from './product-lowering.js';
import { type Shape, sizeOf } from './program.js';

type Operands = Record<string, Value>;
// Each kernel declares its own attributes, which TensorFlow.js passes untyped.
// `int8` is given where arithmetic may be in 8 bits.
export type Lowering = (operands: Operands, attributes: never, int8?: Int8Layers) => Value | Value[];

const broadcast = (...values: Value[]): Shape =>
  values.reduce<number[]>((shape, value) => tf.backend_util.assertAndGetBroadcastShape(shape, [...value.shape]), []);

const elementwise = (op: string, ...operands: Value[]): Value => ofShape(op, operands, broadcast(...operands));
const unary =
  (op: string) =>
  ({ x }: Operands) =>
    elementwise(op, x);
const binary =
  (op: string) =>
  ({ a, b }: Operands) =>
    elementwise(op, a, b);
const clip = (x: Value, low: number, high: number): Value => elementwise('Clip', x, scalar(low), scalar(high));
const filled = (shape: Shape, value: number): Value => constant(new Float32Array(sizeOf(shape)).fill(value), shape);

function reduction(op: 'ReduceSum' | 'ReduceMean') {
  return ({ x }: Operands, { axis, keepDims }: tf.SumAttrs): Value => {
    const axes = tf.util.parseAxisParam(axis, [...x.shape]);
    const reduced = reduce(op, x, axes);
    return keepDims
      ? reduced
      : reshape(
          reduced,
          x.shape.filter((_, position) => !axes.includes(position)),
        );
  };
}

function matMul({ a, b }: Operands, { transposeA, transposeB }: tf.BatchMatMulAttrs, int8?: Int8Layers): Value {
  if (a.shape.length !== 2 || b.shape.length !== 2) {
    if (transposeA || transposeB)
      throw new Error('a batched matrix product cannot be recorded with transposed operands');
    return batchedMatMul(a, b);
  }
  const ofOneRow = !transposeA && rowProduct(a, b, transposeB, int8 !== undefined);
  if (ofOneRow) return ofOneRow;
  const flags = { transA: { int: Number(transposeA) }, transB: { int: Number(transposeB) } };
  return node('Gemm', [a, b], [a.shape[transposeA ? 1 : 0], b.shape[transposeB ? 0 : 1]], flags);
}

function split({ x }: Operands, { numOrSizeSplits, axis }: tf.SplitVAttrs): Value[] {
  const [along] = tf.util.parseAxisParam(axis, [...x.shape]);
  const sizes = tf.backend_util.prepareSplitSize({ shape: [...x.shape] } as tf.TensorInfo, numOrSizeSplits, along);
  let start = 0;
  return sizes.map((size) => {
    const begin = x.shape.map((_, position) => (position === along ? start : 0));
    start += size;
    return slice(x, begin, x.shape.with(along, size));
  });
}

// TensorFlow.js convolves channels-last. These transposes cancel against those in `operations.ts`.
const channelsFirst = (image: Value): Value => transpose(image, [0, 3, 1, 2]);
const channelsLast = (image: Value): Value => transpose(image, [0, 2, 3, 1]);
const outputsFirst = (filter: Value): Value => transpose(filter, [3, 2, 0, 1]);

function requireSame(filterShape: Shape, { pad: padding, strides, dataFormat }: tf.Conv2DAttrs): void {
  const unitStride = [strides].flat().every((stride) => stride === 1);
  if (
    filterShape[0] % 2 === 0 ||
    filterShape[1] !== filterShape[0] ||
    padding !== 'same' ||
    !unitStride ||
    dataFormat !== 'NHWC'
  ) {
    throw new Error('only odd, square, channels-last convolutions with stride 1 and "same" padding can be recorded');
  }
}

export const lowerings: Record<string, Lowering> = {
  Add: ({ a, b }) => withBias(a, b) ?? { ...elementwise('Add', a, b), eightBits: afterBias(a, b) },
  Sub: binary('Sub'),
  Multiply: binary('Mul'),
  RealDiv: binary('Div'),
  Maximum: binary('Max'),
  GreaterEqual: binary('GreaterOrEqual'),
  LessEqual: binary('LessOrEqual'),
  Less: binary('Less'),
  Greater: binary('Greater'),
  Pow: binary('Pow'),
  LogicalAnd: binary('And'),
  Select: ({ condition, t, e }) => elementwise('Where', condition, t, e),
  Neg: unary('Neg'),
  Sqrt: unary('Sqrt'),
  Log: unary('Log'),
  Exp: unary('Exp'),
  Abs: unary('Abs'),
  Relu: ({ x }) => ({ ...elementwise('Relu', x), eightBits: afterRectifier(x, 0) }),
  Tanh: unary('Tanh'),
  Sigmoid: unary('Sigmoid'),
  Sin: unary('Sin'),
  Cos: unary('Cos'),
  Square: ({ x }) => elementwise('Mul', x, x),
  ClipByValue: ({ x }, limits: tf.ClipByValueAttrs) => clip(x, limits.clipValueMin, limits.clipValueMax),
  LeakyRelu: ({ x }, { alpha }: tf.LeakyReluAttrs) => ({
    ...ofShape('LeakyRelu', [x], x.shape, { alpha: { float: alpha } }),
    eightBits: afterRectifier(x, alpha),
  }),
  // The runtime's `Where` is not vectorised; a steep clipped ramp is, and differs only below 1e-30.
  Step: ({ x }, { alpha }: tf.StepAttrs) => clip(elementwise('Mul', x, scalar(1e30)), alpha, 1),
  Sum: reduction('ReduceSum'),
  Mean: reduction('ReduceMean'),
  BatchMatMul: matMul,
  // Only of plain matrices, with a bias as large as their product and no activation.
  _FusedMatMul: ({ a, b, bias }) => node('Gemm', [a, b, bias], bias.shape),

  Identity: ({ x }) => x,
  Cast: ({ x }) => node('Cast', [x], x.shape, { to: { int: 1 } }),
  Fill: (_, { shape, value }: tf.FillAttrs) => filled(shape, Number(value)),
  ZerosLike: ({ x }) => filled(x.shape, 0),
  Reshape: ({ x }, { shape }: tf.ReshapeAttrs) => reshape(x, tf.util.inferFromImplicitShape(shape, sizeOf(x.shape))),
  Transpose: ({ x }, { perm }: tf.TransposeAttrs) => transpose(x, perm),
  Concat: (parts, { axis }: tf.ConcatAttrs) => concat(Object.values(parts), axis),
  SplitV: split,
  Slice: ({ x }, { begin, size }: tf.SliceAttrs) => {
    const [start, shape] = tf.slice_util.parseSliceParams({ shape: [...x.shape] } as tf.TensorInfo, begin, size);
    return slice(x, start, shape);
  },
  PadV2: ({ x }, { paddings, constantValue }: tf.PadV2Attrs) =>
    pad(
      x,
      paddings.map(([before]) => before),
      paddings.map(([, after]) => after),
      constantValue,
    ),
  GatherV2: ({ x, indices }, { axis }: tf.GatherV2Attrs) => {
    if (!(indices.data instanceof Float32Array)) throw new Error('gather indices must be constant to be recorded');
    return gather(x, [...indices.data], axis);
  },

  Conv2D: ({ x, filter }, attributes: tf.Conv2DAttrs, int8) => {
    requireSame(filter.shape, attributes);
    const [image, taps] = [channelsFirst(x), outputsFirst(filter)];
    return channelsLast(int8?.convolve(image, taps, isLight(1, taps.shape[0])) ?? convolve(image, taps));
  },
  Conv2DBackpropInput: ({ dy, filter }, attributes: tf.Conv2DAttrs) => {
    requireSame(filter.shape, attributes);
    return channelsLast(inputGradient(channelsFirst(dy), outputsFirst(filter)));
  },
  Conv2DBackpropFilter: ({ x, dy }, { filterShape }: tf.Conv2DBackpropFilterAttrs) =>
    transpose(filterGradient(channelsFirst(x), channelsFirst(dy), filterShape[0]), [2, 3, 1, 0]),
};
