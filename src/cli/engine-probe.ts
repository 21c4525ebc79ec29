// Entry point of the process that tries one engine, on a layer and its gradient.
import * as tf from '@tensorflow/tfjs';
import {
  convolve,
  defineProgram,
  Engine,
  type EngineName,
  mixRows,
  norm,
  Random,
  runEagerly,
} from '../compute/index.js';

const name = process.argv[2] as EngineName;
const program = defineProgram({ image: [2, 4, 6, 6], filter: [8, 4, 3, 3] }, ({ image, filter }) => ({
  gradient: tf.grad((taps) => tf.sum(tf.square(convolve(image, taps))))(filter, tf.scalar(1)),
}));
const random = new Random(1);
const inputs = { image: random.normals(288), filter: random.normals(288) };
try {
  const executable = await new Engine({ name, threads: 1 }).compile(program);
  const [{ gradient }, expected] = [await executable.run(inputs), runEagerly(program, inputs).gradient];
  await executable.release();
  const error = norm(mixRows([gradient, expected], [1, -1])) / norm(expected);
  if (!(error < 1e-4)) throw new Error(`the ${name} engine runs, but its result is off by ${error.toPrecision(2)}`);
} catch (error) {
  process.stderr.write(`\n${(error as Error).message}\n`);
  process.exitCode = 1;
}
