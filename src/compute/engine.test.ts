import * as tf from '@tensorflow/tfjs';
import { describe, expect, inject, it } from 'vitest';
import { expectEqualToEager, runOnce } from '../../tests/support/numbers.js';
import { convolve, defineProgram, Engine, leakyRelu, record, take } from './index.js';

describe('an engine', () => {
  // Each takes another lowering, forwards or backwards.
  it.each([
    [3, 1, 8],
    [3, 8, 1],
    [3, 5, 6],
    [1, 8, 1],
    [1, 5, 6],
    [1, 40, 1],
    // WebGPU's default layout gets this one wrong.
    [1, 6, 8],
    [1, 63, 64],
  ])(
    'differentiates a convolution of %i samples of %i planes to %i as TensorFlow.js does',
    async (samples, inputs, outputs) => {
      const program = defineProgram(
        { image: [samples, inputs, 5, 13], filter: [outputs, inputs, 3, 3] },
        ({ image, filter }) => {
          const loss = (x: tf.Tensor, w: tf.Tensor): tf.Tensor => tf.sum(tf.square(leakyRelu(convolve(x, w), 0.1)));
          const { value, grads } = tf.valueAndGrads(loss)([image, filter], tf.scalar(1));
          return { value, byImage: grads[0], byFilter: grads[1] };
        },
      );
      await expectEqualToEager(program);
    },
  );

  it.each([
    [3, 4, 6, 5],
    [1, 4, 1, 7],
    [2, 1, 3, 1],
  ])(
    'differentiates %i samples of %i planes to %i through filters of side %i',
    async (samples, inputs, outputs, side) => {
      const program = defineProgram(
        { image: [samples, inputs, 5, 13], filter: [outputs, inputs, side, side] },
        ({ image, filter }) => {
          const loss = (x: tf.Tensor, w: tf.Tensor): tf.Tensor => tf.sum(tf.square(convolve(x, w)));
          const { value, grads } = tf.valueAndGrads(loss)([image, filter], tf.scalar(1));
          return { value, byImage: grads[0], byFilter: grads[1] };
        },
      );
      await expectEqualToEager(program);
    },
  );

  it.each<[string, (x: tf.Tensor) => tf.Tensor, (x: number) => number, (x: number) => number]>([
    ['relu', (x) => tf.relu(x), (x) => Math.max(0, x), (x) => Number(x > 0)],
    ['tanh', (x) => tf.tanh(x), Math.tanh, (x) => Math.cosh(x) ** -2],
    ['sigmoid', (x) => tf.sigmoid(x), (x) => 1 / (1 + Math.exp(-x)), (x) => 1 / (2 + 2 * Math.cosh(x))],
    ['exp', (x) => tf.exp(x), Math.exp, Math.exp],
    ['abs', (x) => tf.abs(x), Math.abs, Math.sign],
    ['a cube', (x) => tf.pow(x, 3), (x) => x ** 3, (x) => 3 * x ** 2],
    ['a power of 2', (x) => tf.pow(tf.fill([4], 2), x), (x) => 2 ** x, (x) => Math.LN2 * 2 ** x],
  ])('gives %s and its slope', async (_, operation, value, slope) => {
    const x = [-1.5, -0.25, 0.5, 2];
    const program = defineProgram({ x: [4] }, (inputs) => ({
      y: operation(inputs.x),
      slopes: tf.grad((values) => tf.sum(operation(values)))(inputs.x, tf.scalar(1)),
    }));
    for (const engine of inject('engines')) {
      const { y, slopes } = await runOnce(program, { x: Float32Array.from(x) }, engine);
      expect([...y, ...slopes], engine).toEqual(
        [...x.map(value), ...x.map(slope)].map((one) => expect.closeTo(one, 4)),
      );
    }
  });

  it('convolves as PyTorch does, without turning the filter', async () => {
    const program = defineProgram({ image: [1, 1, 2, 3], filter: [1, 1, 3, 3] }, ({ image, filter }) => ({
      result: convolve(image, filter),
    }));
    const takeRight = Float32Array.of(0, 0, 0, 0, 0, 1, 0, 0, 0);
    const { result } = await runOnce(program, { image: Float32Array.of(1, 2, 3, 4, 5, 6), filter: takeRight });
    expect([...result]).toEqual([2, 3, 0, 5, 6, 0]);
  });

  it('differentiates slices, joins, products and clips as TensorFlow.js does', async () => {
    const program = defineProgram({ x: [4, 6], y: [6, 3] }, ({ x, y }) => {
      const loss = (a: tf.Tensor): tf.Tensor =>
        tf.sum(tf.sin(tf.matMul(tf.clipByValue(tf.concat([take(a, 1, 3, 3), take(a, 1, 1, 3)], 1), -0.1, 0.1), y)));
      return { gradient: tf.grad(loss)(x, tf.scalar(1)) };
    });
    await expectEqualToEager(program);
  });

  it('refuses a program that reads data', () => {
    const program = defineProgram({ x: [1] }, ({ x }) => ({ y: tf.mul(x, x.dataSync()[0]) }));
    expect(() => record(program)).toThrow('cannot read data');
  });

  it('names a kernel that it cannot record', () => {
    expect(() => record(defineProgram({ x: [1] }, ({ x }) => ({ y: tf.erf(x) })))).toThrow('Erf');
  });

  // It rests on a side effect of an unrelated option, which a new onnxruntime may drop.
  it('builds a session while the calling thread goes on', async () => {
    const deep = defineProgram({ x: [8] }, ({ x }) => ({
      y: Array.from({ length: 600 }).reduce<tf.Tensor>((value) => tf.sin(tf.add(value, x)), x),
    }));
    const recording = record(deep);
    let turns = 0;
    let next = setImmediate(function count() {
      turns++;
      next = setImmediate(count);
    });
    await new Engine().load(recording);
    clearImmediate(next);
    expect(turns).toBeGreaterThan(5);
  });
});
