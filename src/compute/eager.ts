// The plain reading of a program, kernel by kernel in JavaScript. Slow; it is what engines are checked against.
import * as tf from '@tensorflow/tfjs';
import { type Arrays, mapValues, type Program, type Shape } from './program.js';

export function runEagerly<In extends string, Out extends string>(
  program: Program<In, Out>,
  inputs: Arrays<In>,
): Arrays<Out> {
  void tf.setBackend('cpu');
  return tf.tidy(() => {
    const tensors = mapValues(program.inputs, (shape: Shape, name) => tf.tensor(inputs[name], [...shape]));
    return mapValues(program.run(tensors), (output) => output.dataSync() as Float32Array);
  });
}
