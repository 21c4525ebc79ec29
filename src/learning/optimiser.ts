// Adam, as one tensor program from weights and a batch to better weights.
import * as tf from '@tensorflow/tfjs';
import { type Arrays, defineProgram, type Executable, type Program, type Shape } from '../compute/index.js';
import { type Architecture, type Layers, unpack, weightCount } from './network.js';

const MEAN_DECAY = 0.9;
const SQUARE_DECAY = 0.999;
const EPSILON = 1e-8;
// Keeps the moments of a zero gradient from decaying into denormals.
const MOMENT_FLOOR = 1e-25;

export const OPTIMISER_ARRAYS = ['weights', 'meanGradient', 'meanSquare'] as const;
type StateName = (typeof OPTIMISER_ARRAYS)[number];

/** A network with its optimiser. Each step replaces the arrays, so a shallow copy is a snapshot. */
export interface Trainable extends Arrays<StateName> {
  steps: number;
}

export type StepProgram<Batch extends string> = Program<Batch | StateName | 'stepSize', StateName | 'loss'>;
export type Step<Batch extends string> = Executable<Batch | StateName | 'stepSize', StateName | 'loss'>;

export function trainable(weights: Float32Array): Trainable {
  return {
    weights,
    meanGradient: new Float32Array(weights.length),
    meanSquare: new Float32Array(weights.length),
    steps: 0,
  };
}

export function stepProgram<Batch extends string>(
  architecture: Architecture,
  batchShapes: Record<Batch, Shape>,
  gradientClip: number,
  lossOf: (layers: Layers, batch: Record<Batch, tf.Tensor>) => tf.Tensor,
): StepProgram<Batch> {
  const flat = [weightCount(architecture)];
  return defineProgram(
    { ...batchShapes, weights: flat, meanGradient: flat, meanSquare: flat, stepSize: [1] },
    (inputs) => {
      const differentiated = tf.valueAndGrads((...layers: Layers) => lossOf(layers, inputs));
      const { value: loss, grads } = differentiated(unpack(inputs.weights, architecture), tf.scalar(1));
      const raw = tf.concat(grads.map((part) => tf.reshape(part, [-1])));
      const gradient = tf.mul(raw, tf.div(gradientClip, tf.maximum(tf.sqrt(tf.sum(tf.square(raw))), gradientClip)));
      const blend = (old: tf.Tensor, fresh: tf.Tensor, decay: number): tf.Tensor =>
        tf.add(tf.add(tf.mul(old, decay), tf.mul(fresh, 1 - decay)), MOMENT_FLOOR);
      const meanGradient = blend(inputs.meanGradient, gradient, MEAN_DECAY);
      const meanSquare = blend(inputs.meanSquare, tf.square(gradient), SQUARE_DECAY);
      const change = tf.div(tf.mul(meanGradient, inputs.stepSize), tf.add(tf.sqrt(meanSquare), EPSILON));
      return { weights: tf.sub(inputs.weights, change), meanGradient, meanSquare, loss };
    },
  );
}

/** Returns the loss before the step. A step that would leave a weight non-finite is not taken. */
export async function descend<Batch extends string>(
  network: Trainable,
  step: Step<Batch>,
  batch: Arrays<Batch>,
  learningRate: number,
): Promise<number> {
  const steps = network.steps + 1;
  const stepSize = Float32Array.of((learningRate * Math.sqrt(1 - SQUARE_DECAY ** steps)) / (1 - MEAN_DECAY ** steps));
  const { loss, ...state } = await step.run({ ...batch, ...network, stepSize });
  if (state.weights.every(Number.isFinite)) Object.assign(network, state, { steps });
  return loss[0];
}
