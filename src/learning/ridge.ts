// Ridge regression with thousands of inputs. The normal equations are summed and solved on the engine, by conjugate gradients.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Engine, meanRow, mixRows } from '../compute/index.js';

const SAMPLES_AT_A_TIME = 2048;
const ITERATIONS = 80;

export type Sample = Record<'input' | 'output', Float32Array>;
/** Σ input·inputᵀ and Σ output·inputᵀ. */
export type NormalEquations = Record<'gram' | 'moments', Float32Array>;
export type RegressionSize = Record<'inputs' | 'outputs', number>;

const shapesOf = ({ inputs, outputs }: RegressionSize) => ({ square: [inputs, inputs], rows: [outputs, inputs] });

/** Only a few of the samples are held at a time. */
export async function normalEquations(
  samples: AsyncIterable<Sample> | Iterable<Sample>,
  size: RegressionSize,
  engine: Engine,
): Promise<NormalEquations> {
  const [{ inputs, outputs }, { square, rows }] = [size, shapesOf(size)];
  const summing = await engine.compile(
    defineProgram(
      { x: [SAMPLES_AT_A_TIME, inputs], y: [SAMPLES_AT_A_TIME, outputs], gram: square, moments: rows },
      ({ x, y, gram, moments }) => ({
        gram: tf.add(gram, tf.matMul(x, x, true)),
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
export async function solveRidge(
  parts: NormalEquations[],
  size: RegressionSize,
  ridge: number,
  engine: Engine,
): Promise<Float32Array> {
  const [{ inputs: width }, { square, rows }] = [size, shapesOf(size)];
  const sums = { gram: meanRow(parts.map(({ gram }) => gram)), moments: meanRow(parts.map(({ moments }) => moments)) };
  let power = 0;
  for (let input = 0; input < width; input++) power += sums.gram[input * (width + 1)] / width;
  const stepping = await engine.compile(
    defineProgram(
      { gram: square, solution: rows, rest: rows, direction: rows },
      ({ gram, solution, rest, direction }) => {
        // An output that has been solved exactly must not divide by zero.
        const along = (a: tf.Tensor, b: tf.Tensor): tf.Tensor => tf.add(tf.sum(tf.mul(a, b), 1, true), 1e-30);
        const image = tf.add(tf.div(tf.matMul(direction, gram), power), tf.mul(direction, ridge));
        const step = tf.div(along(rest, rest), along(direction, image));
        const left = tf.sub(rest, tf.mul(step, image));
        return {
          solution: tf.add(solution, tf.mul(step, direction)),
          rest: left,
          direction: tf.add(left, tf.mul(tf.div(along(left, left), along(rest, rest)), direction)),
        };
      },
    ),
  );
  const rest = mixRows([sums.moments], [1 / power]);
  let state: Record<'solution' | 'rest' | 'direction', Float32Array> = {
    solution: new Float32Array(rest.length),
    rest,
    direction: rest,
  };
  for (let iteration = 0; iteration < ITERATIONS; iteration++)
    state = await stepping.run({ ...state, gram: sums.gram });
  await stepping.release();
  return state.solution;
}
