import * as tf from '@tensorflow/tfjs';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { expectEqualToEager, relativeError, runOnce } from '../../tests/support/numbers.js';
import {
  type Arrays,
  chain,
  convolve,
  defineProgram,
  FrameEngine,
  frameEngineSettings,
  leakyRelu,
  type Program,
  Random,
  recordForFrames,
  sizeOf,
} from './index.js';

type Simple = Program<'x', 'y'>;

const random = new Random(1);
const SIDE = 24;
const scaled = (values: Float32Array, factor: number): Float32Array => values.map((value) => value * factor);
const operatorsOf = (program: Simple): string =>
  Buffer.from(recordForFrames(program, frameEngineSettings.parse({})).stages[0].body as Uint8Array).toString('latin1');

function network(widths: number[], activate = (sum: tf.Tensor) => leakyRelu(sum, 0.01), kernel = 3): Simple {
  const layers = widths.slice(1).map((outputs, layer) => {
    const shape = [outputs, widths[layer], kernel, kernel];
    const biasShape = layer === 0 ? [outputs, SIDE, SIDE] : [outputs, 1, 1];
    const filter = random.normals(sizeOf(shape), Math.sqrt(2 / widths[layer]) / kernel);
    return { shape, biasShape, filter, bias: random.normals(sizeOf(biasShape), 0.2) };
  });
  return defineProgram({ x: [1, widths[0], SIDE, SIDE] }, ({ x }) => ({
    y: layers.reduce(
      (sum, { shape, biasShape, filter, bias }, layer) =>
        tf.add(convolve(layer === 0 ? sum : activate(sum), tf.tensor(filter, shape)), tf.tensor(bias, biasShape)),
      x,
    ),
  }));
}

const product = (matrix: Float32Array, height: number): Simple =>
  defineProgram({ x: [1, height] }, ({ x }) => ({
    y: tf.matMul(x, tf.tensor(matrix, [matrix.length / height, height]), false, true),
  }));

/** Each call gives the next input's error in 8 bits. */
async function errorsOf(program: Simple): Promise<(x: Float32Array) => Promise<number>> {
  const [rounded, exact] = await Promise.all(
    ['int8', 'float32'].map((precision) => new FrameEngine(frameEngineSettings.parse({ precision })).compile(program)),
  );
  return async (x) => relativeError((await rounded.run({ x })).y, (await exact.run({ x })).y);
}

// Every third pixel is dark, and every seventh result unused.
const sparse = random.normals(600 * 400).map((value, entry) => (entry % 3 && Math.floor(entry / 600) % 7 ? value : 0));
const PROGRAMS: [string, Simple, string, number][] = [
  ['a large matrix', product(sparse, 600), 'DynamicQuantizeMatMul', 0.02],
  ["GHOST's layers", network([63, 64, 64, 1]), 'QLinearAdd', 0.06],
  ['five narrow layers', network([17, 32, 32, 32, 32, 1]), 'QLinearAdd', 0.09],
  ['layers of odd widths and 5 × 5 filters', network([7, 25, 25, 1], (sum) => tf.relu(sum), 5), 'QLinearAdd', 0.06],
  ['a steep leaky ReLU', network([16, 40, 40, 1], (sum) => leakyRelu(sum, 0.3)), 'QLinearConv', 0.06],
];

describe.each(PROGRAMS)('%s in 8 bits', (_, program, operator, limit) => {
  const size = sizeOf(program.inputs.x);

  it('is right from its first input, and however the size of the next ones jumps', async () => {
    expect(operatorsOf(program)).toContain(operator);
    const errorFor = await errorsOf(program);
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: -6, max: 9 }), async (power) => {
        expect(await errorFor(random.normals(size, 10 ** power))).toBeLessThan(limit);
      }),
      { numRuns: 20 },
    );
  });

  it('gives no finite result for an input that is not, and is right again afterwards', async () => {
    const executable = await new FrameEngine().compile(program);
    const x = random.normals(size);
    for (const bad of [NaN, Infinity, -Infinity]) {
      const { y } = await executable.run({ x: x.with(301, bad) });
      expect(y.every(Number.isFinite), String(bad)).toBe(false);
    }
    expect(relativeError((await executable.run({ x })).y, (await runOnce(program, { x })).y)).toBeLessThan(limit);
  });
});

it('takes the largest sums that there can be, just after small ones', async () => {
  // Every product has the highest code and weight, which overflows 16 bits if the weights have eight.
  const alike = defineProgram({ x: [1, 32, SIDE, SIDE] }, ({ x }) => ({ y: convolve(x, tf.ones([32, 32, 3, 3])) }));
  const errorFor = await errorsOf(alike);
  const size = sizeOf(alike.inputs.x);
  for (const x of [random.normals(size), new Float32Array(size).fill(1), new Float32Array(size).fill(-1)])
    expect(await errorFor(x)).toBeLessThan(0.03);
  const ones = new Float32Array(600 * 400).fill(1);
  expect(await (await errorsOf(product(ones, 600)))(ones.subarray(0, 600))).toBeLessThan(1e-4);
});

it.each([1, 2, 3, 4])('finds the range of sums far under the most that they could be, seed %i', async (seed) => {
  const filter = new Random(seed).normals(64 * 64 * 49);
  const program = defineProgram({ x: [1, 64, SIDE, SIDE] }, ({ x }) => ({
    y: convolve(tf.relu(x), tf.tensor(filter, [64, 64, 7, 7])),
  }));
  const x = new Float32Array(64 * SIDE ** 2).with(300, 1);
  expect(await (await errorsOf(program))(x)).toBeLessThan(0.04);
});

it('gives planes in very different units the same care', async () => {
  const unitOf = (plane: number): number => (plane % 2 ? 1e4 : 1e-3);
  const filter = random.normals(32 * 16 * 9).map((value, entry) => value / unitOf(Math.floor(entry / 9)));
  const program = defineProgram({ x: [1, 16, SIDE, SIDE] }, ({ x }) => ({
    y: convolve(x, tf.tensor(filter, [32, 16, 3, 3])),
  }));
  const x = random.normals(16 * SIDE ** 2).map((value, entry) => value * unitOf(Math.floor(entry / SIDE ** 2)));
  expect(await (await errorsOf(program))(x)).toBeLessThan(0.04);
});

it('gives zero for zero, and only the biases', async () => {
  const [[, matrix], [, layers]] = PROGRAMS;
  const { y } = await (await new FrameEngine().compile(matrix)).run({ x: new Float32Array(600) });
  expect(y.some(Boolean)).toBe(false);
  expect(await (await errorsOf(layers))(new Float32Array(sizeOf(layers.inputs.x)))).toBeLessThan(0.06);
});

it.each([5, 8, 14])('keeps layers of few filters in float32, from %i planes', async (planes) => {
  const program = network([planes, 16, 16, 1]);
  expect(operatorsOf(program)).not.toContain('QLinearConv');
  await expectEqualToEager(program);
});

it('leaves out the zeros of a matrix without changing its product', async () => {
  const x = random.normals(600);
  const sums = Array.from({ length: 400 }, (_, row) =>
    x.reduce((sum, v, place) => sum + v * sparse[600 * row + place], 0),
  );
  expect(relativeError((await runOnce(PROGRAMS[0][1], { x })).y, sums)).toBeLessThan(1e-5);
});

it('keeps a matrix in float32 that 8 bits cannot hold', async () => {
  const nearlyIdentity = random.normals(500 * 500, 0.003).map((value, entry) => value + Number(entry % 501 === 0));
  expect(await (await errorsOf(product(nearlyIdentity, 500)))(random.normals(500))).toBeLessThan(1e-6);
});

it("shares a stage between programs, each with its own results, until the last one's release", async () => {
  // Its constant makes it large enough to be a stage.
  const double = defineProgram({ x: [2] }, ({ x }) => ({ x: tf.mul(x, tf.mean(tf.fill([2 ** 19], 2))) }));
  const engine = new FrameEngine();
  const [once, twice] = [chain([double], { y: 'x' }), chain([double, double], { y: 'x' })];
  const ids = [once, twice].flatMap((program) => recordForFrames(program, engine.settings).stages.map(({ id }) => id));
  expect(new Set(ids).size).toBe(1);
  const [first, second] = [await engine.compile(once), await engine.compile(twice)];
  const input: Arrays<'x'> = { x: Float32Array.of(1, 3) };
  const results = [await first.run(input), await second.run(input)];
  expect(results.map(({ y }) => [...y])).toEqual([
    [2, 6],
    [4, 12],
  ]);
  await first.release();
  expect((await second.run({ x: scaled(input.x, 2) })).y).toEqual(Float32Array.of(8, 24));
  await second.release();
  expect((await (await engine.compile(once)).run(input)).y).toEqual(Float32Array.of(2, 6));
});
