// One sample's convolutions with constant filters, in 8-bit arithmetic. Layers that follow one another stay in it.
// Nothing is scaled on examples. An input's step comes from its own peak, in every run. A sum's step is a share, its
// gain, of the most that such an input could give; `gain-control.ts` keeps each gain just above what is needed.
import { lackingChannels, padsFor } from './convolution-lowering.js';
import {
  concat,
  constant,
  gather,
  integers,
  isConstant,
  node,
  overAll,
  reduce,
  reshape,
  scalar,
  taint,
  transpose,
  type Value,
  withZeros,
} from './graph.js';
import { sizeOf } from './program.js';

// With fewer multiplications or filters, the passes to and from 8 bits cost more than they save.
const LEAST_PRODUCTS = 2 ** 20;
const LEAST_OUTPUTS = 24;
// Without VNNI two products are added in 16 bits, which holds 2 × 255 × 64 and no more.
const MOST_WEIGHT = 64;
export const [MOST_CODE, MIDDLE_CODE] = [255, 128];
// A leaky ReLU's slope up to this is about one step over the whole range of a sum.
const UNSEEN_SLOPE = 0.01;
const INT8 = 3;
const TINY = scalar(1e-30);

/** An image [1, y, x, channel] as `step` times its codes less `zero`. */
interface Coded {
  codes: Value;
  step: Value;
  zero: number;
}

/** What is known in 8 bits of a value in float32. Only what the outputs need of either is computed. */
export interface EightBits {
  /** With `bias` to be added. `highest` is its highest code. */
  sum?: Coded & { highest: Value; bias?: Value };
  rectified?: () => Coded;
}

const code = (value: number): Value => constant(Uint8Array.of(value), []);
const operation =
  (op: string) =>
  (a: Value, b: Value): Value =>
    node(op, [a, b], a.shape);
const [add, times, over, larger] = ['Add', 'Mul', 'Div', 'Max'].map(operation);
const unary = (op: string, value: Value): Value => node(op, [value], value.shape);
const cast = (value: Value, to = 1): Value => node('Cast', [value], value.shape, { to: { int: to } });
const operands = ({ codes, step, zero }: Coded): Value[] => [codes, step, code(zero)];

/** In the order in which the image is stored, since bytes are turned faster than floats. */
function coded(image: Value, step: Value, zero: number): Coded {
  const [, channels, height, width] = image.shape;
  const turned = transpose(image, [2, 3, 0, 1]);
  const stored = turned.op === 'Transpose' ? image : reshape(turned, [1, height, width, channels]);
  const codes = node('QuantizeLinear', [stored, step, code(zero)], stored.shape);
  return { codes: stored === image ? transpose(codes, [0, 2, 3, 1]) : codes, step, zero };
}

function decoded(image: Coded, isChannelsFirst: boolean): Value {
  const [, height, width, channels] = image.codes.shape;
  const codes = isChannelsFirst ? transpose(image.codes, [0, 3, 1, 2]) : image.codes;
  const values = node('DequantizeLinear', operands({ ...image, codes }), codes.shape);
  return isChannelsFirst ? values : transpose(reshape(values, [height, width, 1, channels]), [2, 3, 0, 1]);
}

const stepFor = (peak: Value, codes: number, of: Value): Value =>
  add(larger(over(peak, scalar(codes)), TINY), taint(of));

/** Each plane is scaled by the size of its filters, which brings planes in different units to one. */
function balanced(image: Value, filter: Value): [Coded, Value] {
  const sizes = add(unary('Sqrt', reduce('ReduceSum', times(filter, filter), [0, 2, 3])), TINY);
  const scaled = times(image, sizes);
  const peak = larger(overAll('ReduceMax', scaled), unary('Neg', overAll('ReduceMin', scaled)));
  return [coded(scaled, stepFor(peak, MOST_CODE - MIDDLE_CODE, scaled), MIDDLE_CODE), over(filter, sizes)];
}

function padded({ codes }: Coded, count: number): Value {
  if (count === 0 || codes.op !== 'Transpose') return withZeros(codes, 3, count, Uint8Array);
  return transpose(withZeros(codes.inputs[0], 1, count, Uint8Array), [0, 2, 3, 1]);
}

/** The layers of one program. It takes `gains`, and gives the lowest and highest code of each sum and of its input. */
export class Int8Layers {
  private readonly extremes: Value[] = [];
  /** Its length grows with the layers. */
  readonly gains = node('Input', [], [0]);

  get peaks(): Value | undefined {
    const rows = this.extremes.map((extreme) => reshape(extreme, [1]));
    return rows.length === 0 ? undefined : cast(concat(rows, 0));
  }

  /** Channels-first, as in `convolution-lowering.ts`. Undefined for a layer that stays in float32. */
  convolve(image: Value, whole: Value, isChannelsFirst: boolean): Value | undefined {
    const [[samples, inputs, height, width], [outputs, , kernel]] = [image.shape, whole.shape];
    const isHeavy = sizeOf(whole.shape) * height * width >= LEAST_PRODUCTS && inputs > 1 && outputs >= LEAST_OUTPUTS;
    if (samples !== 1 || !isHeavy || !isConstant(whole)) return undefined;
    const rectified = image.eightBits?.rectified?.();
    const [input, filter] = rectified ? [rectified, whole] : balanced(image, whole);

    const units = over(larger(reduce('ReduceMax', unary('Abs', filter), [1, 2, 3]), TINY), scalar(MOST_WEIGHT));
    const weights = unary('Round', over(filter, units));
    const mostSum = overAll('ReduceMax', times(reduce('ReduceSum', unary('Abs', weights), [1, 2, 3]), units));
    const reach = Math.max(input.zero, MOST_CODE - input.zero) / (MOST_CODE - MIDDLE_CODE);
    const layer = this.gains.shape[0];
    this.gains.shape = [layer + 1];
    // In steps of the input.
    const step = times(reshape(gather(this.gains, [layer], 0), []), larger(times(mostSum, scalar(reach)), TINY));

    const lacking = lackingChannels(inputs);
    const codes = node(
      'com.microsoft.QLinearConv',
      [
        ...operands({ ...input, codes: padded(input, lacking), step: scalar(1) }),
        withZeros(cast(weights, INT8), 1, lacking, Int8Array),
        reshape(units, [outputs]),
        constant(Int8Array.of(0), []),
        step,
        code(MIDDLE_CODE),
      ],
      [1, height, width, outputs],
      { ...padsFor(kernel), channels_last: { int: 1 } },
    );
    const highest = overAll('ReduceMax', codes);
    this.extremes.push(
      overAll('ReduceMin', codes),
      highest,
      overAll('ReduceMin', input.codes),
      overAll('ReduceMax', input.codes),
    );
    const sum = { codes, step: times(step, input.step), zero: MIDDLE_CODE, highest };
    return { ...decoded(sum, isChannelsFirst), eightBits: { sum } };
  }
}

/** For the total of a layer's sum and a constant. */
export function afterBias({ eightBits, shape }: Value, bias: Value): EightBits | undefined {
  if (!eightBits?.sum || eightBits.sum.bias || !isConstant(bias)) return undefined;
  return { sum: { ...eightBits.sum, bias: node('Expand', [bias, integers(shape)], shape) } };
}

/** For a ReLU of `total`, which is what codes do by ending at zero. */
export function afterRectifier(total: Value, slope: number): EightBits | undefined {
  if (Math.abs(slope) > UNSEEN_SLOPE || total.shape.length !== 4) return undefined;
  const { sum } = total.eightBits ?? {};
  if (!sum?.bias) return { rectified: () => coded(total, stepFor(overAll('ReduceMax', total), MOST_CODE, total), 0) };
  const { bias, highest } = sum;
  const rectified = (): Coded => {
    const biasPeak = overAll('ReduceMax', unary('Abs', bias));
    const addend = coded(bias, stepFor(biasPeak, MOST_CODE - MIDDLE_CODE, bias), MIDDLE_CODE);
    const peak = add(node('DequantizeLinear', operands({ ...sum, codes: highest }), []), overAll('ReduceMax', bias));
    const step = stepFor(peak, MOST_CODE, sum.step);
    const inputs = [...operands(sum), ...operands(addend), step, code(0)];
    return { codes: node('com.microsoft.QLinearAdd', inputs, sum.codes.shape), step, zero: 0 };
  };
  return { rectified };
}
