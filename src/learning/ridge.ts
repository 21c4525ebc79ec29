// Ridge regression with thousands of inputs. The normal equations are summed and solved on the engine, by conjugate gradients.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Engine, joinRows, mixRows } from '../compute/index.js';

const SAMPLES_AT_A_TIME = 2048;
const ITERATIONS = 80;

/** [outputs, inputs]. `ridge` is a share of the mean input's power, and there is no constant term. */
export async function ridgeRegression(
  inputs: Float32Array[],
  outputs: Float32Array[],
  ridge: number,
  engine: Engine,
): Promise<Float32Array> {
  const [width, count] = [inputs[0].length, outputs[0].length];
  const [square, rows] = [
    [width, width],
    [count, width],
  ];
  const summing = await engine.compile(
    defineProgram(
      { x: [SAMPLES_AT_A_TIME, width], y: [SAMPLES_AT_A_TIME, count], gram: square, moments: rows },
      ({ x, y, gram, moments }) => ({
        gram: tf.add(gram, tf.matMul(x, x, true)),
        moments: tf.add(moments, tf.matMul(y, x, true)),
      }),
    ),
  );
  let sums: Record<'gram' | 'moments', Float32Array> = {
    gram: new Float32Array(width ** 2),
    moments: new Float32Array(count * width),
  };
  for (let first = 0; first < inputs.length; first += SAMPLES_AT_A_TIME) {
    const [x, y] = [inputs, outputs].map((all) => {
      const some = new Float32Array(SAMPLES_AT_A_TIME * all[0].length);
      some.set(joinRows(all.slice(first, first + SAMPLES_AT_A_TIME)));
      return some;
    });
    sums = await summing.run({ ...sums, x, y });
  }
  await summing.release();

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
