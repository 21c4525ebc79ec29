// Ridge regression with thousands of inputs. The normal equations are summed on the engine, and solved in float64.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, Dense, type Engine, factorise, solveFactorised } from '../compute/index.js';

const SAMPLES_AT_A_TIME = 2048;
const BANDS = 8;

export type Sample = Record<'input' | 'output', Float32Array>;
/** Σ input·inputᵀ, of which only the lower triangle is whole, and Σ output·inputᵀ. */
export type NormalEquations = Record<'gram' | 'moments', Float32Array>;
export type RegressionSize = Record<'inputs' | 'outputs', number>;

/** Of xᵀ·x, each band of rows as far as the diagonal, which is little over half the work. */
function lowerGram(x: tf.Tensor): tf.Tensor {
  const [, width] = x.shape as [number, number];
  const bands: tf.Tensor[] = [];
  for (let top = 0, end = 0; top < width; top = end) {
    end = Math.min(width, top + Math.ceil(width / BANDS));
    const band = tf.matMul(tf.slice(x, [0, top], [-1, end - top]), tf.slice(x, [0, 0], [-1, end]), true);
    bands.push(
      tf.pad(band, [
        [0, 0],
        [0, width - end],
      ]),
    );
  }
  return tf.concat(bands);
}

/** Only a few of the samples are held at a time. */
export async function normalEquations(
  samples: AsyncIterable<Sample> | Iterable<Sample>,
  { inputs, outputs }: RegressionSize,
  engine: Engine,
): Promise<NormalEquations> {
  const summing = await engine.compile(
    defineProgram(
      {
        x: [SAMPLES_AT_A_TIME, inputs],
        y: [SAMPLES_AT_A_TIME, outputs],
        gram: [inputs, inputs],
        moments: [outputs, inputs],
      },
      ({ x, y, gram, moments }) => ({
        gram: tf.add(gram, lowerGram(x)),
        moments: tf.add(moments, tf.matMul(y, x, true)),
      }),
    ),
  );
  let sums: NormalEquations = { gram: new Float32Array(inputs ** 2), moments: new Float32Array(outputs * inputs) };
  const [x, y] = [inputs, outputs].map((length) => new Float32Array(SAMPLES_AT_A_TIME * length));
  let held = 0;
  async function addHeld(): Promise<void> {
    sums = await summing.run({ ...sums, x: x.fill(0, held * inputs), y });
    held = 0;
  }
  for await (const { input, output } of samples) {
    if (held === SAMPLES_AT_A_TIME) await addHeld();
    x.set(input, held * inputs);
    y.set(output, held++ * outputs);
  }
  await addHeld();
  await summing.release();
  return sums;
}

/** [outputs, inputs], for all the parts' samples. `ridge` is a share of the mean input's power, and there is no constant term. */
export function solveRidge(parts: NormalEquations[], { inputs, outputs }: RegressionSize, ridge: number): Float32Array {
  const [gram, moments] = [new Dense(inputs, inputs), new Dense(outputs, inputs)];
  for (const part of parts) {
    for (let index = 0; index < gram.values.length; index++) gram.values[index] += part.gram[index];
    for (let index = 0; index < moments.values.length; index++) moments.values[index] += part.moments[index];
  }
  const rows = gram.eachRow();
  const power = rows.reduce((sum, row, input) => sum + row[input], 0) / inputs;
  rows.forEach((row, input) => (row[input] += ridge * power));
  return new Float32Array(solveFactorised(factorise(gram), moments).values);
}
