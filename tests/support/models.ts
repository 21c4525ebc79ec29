// ONNX models for the tiny bench, as a user's exporter would write them.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Program, record } from '../../src/compute/index.js';

export const PLANE = [1, 1, 9, 9];

export const onnx = <In extends string>(inputs: Record<In, number[]>, run: Program<In>['run']): Uint8Array =>
  record(defineProgram(inputs, run)).body as Uint8Array;

export const proportional = (gain: number): Uint8Array =>
  onnx({ observation: PLANE }, ({ observation }) => ({ action: tf.mul(observation, gain) }));

/** With one name replaced by another as long. */
export const renamed = (model: Uint8Array, from: string, to: string): Uint8Array =>
  Buffer.from(Buffer.from(model).toString('latin1').replaceAll(from, to), 'latin1');
