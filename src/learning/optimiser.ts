// Adam, on gradients from a tensor program that is run over a batch piece by piece.
import * as tf from '@tensorflow/tfjs';
import {
  type Arrays,
  defineProgram,
  type Engine,
  type Executable,
  mapValues,
  meanRow,
  norm,
  type Program,
  rowsOf,
  type Shape,
  sizeOf,
} from '../compute/index.js';
import { type Architecture, type Layers, unpack, weightCount } from './network.js';
import type { Task } from './objective.js';

const MEAN_DECAY = 0.9;
const SQUARE_DECAY = 0.999;
const EPSILON = 1e-8;
// Keeps the moments of a zero gradient from decaying into denormals.
const MOMENT_FLOOR = 1e-25;

export const OPTIMISER_ARRAYS = ['weights', 'meanGradient', 'meanSquare'] as const;

/** A network with its optimiser. Each step replaces the arrays, so a shallow copy is a snapshot. */
export interface Trainable extends Arrays<(typeof OPTIMISER_ARRAYS)[number]> {
  steps: number;
}

export type GradientProgram<Batch extends string> = Program<Batch | 'weights', 'gradient' | 'loss'>;

export function trainable(weights: Float32Array): Trainable {
  return {
    weights,
    meanGradient: new Float32Array(weights.length),
    meanSquare: new Float32Array(weights.length),
    steps: 0,
  };
}

export function gradientProgram<Batch extends string>(
  architecture: Architecture,
  batchShapes: Record<Batch, Shape>,
  lossOf: (layers: Layers, batch: Record<Batch, tf.Tensor>) => tf.Tensor,
): GradientProgram<Batch> {
  return defineProgram({ ...batchShapes, weights: [weightCount(architecture)] }, (inputs) => {
    const differentiated = tf.valueAndGrads((...layers: Layers) => lossOf(layers, inputs));
    const { value: loss, grads } = differentiated(unpack(inputs.weights, architecture), tf.scalar(1));
    return { gradient: tf.concat(grads.map((part) => tf.reshape(part, [-1]))), loss };
  });
}

/** Returns the network a step on, or undefined if a weight would not be finite. */
export function adam(
  network: Trainable,
  gradient: Float32Array,
  scale: number,
  learningRate: number,
): Trainable | undefined {
  const steps = network.steps + 1;
  const stepSize = (learningRate * Math.sqrt(1 - SQUARE_DECAY ** steps)) / (1 - MEAN_DECAY ** steps);
  const [weights, meanGradient, meanSquare] = OPTIMISER_ARRAYS.map((name) => network[name].slice());
  for (let index = 0; index < weights.length; index++) {
    const slope = scale * gradient[index];
    meanGradient[index] = MEAN_DECAY * meanGradient[index] + (1 - MEAN_DECAY) * slope + MOMENT_FLOOR;
    meanSquare[index] = SQUARE_DECAY * meanSquare[index] + (1 - SQUARE_DECAY) * slope * slope + MOMENT_FLOOR;
    weights[index] -= (stepSize * meanGradient[index]) / (Math.sqrt(meanSquare[index]) + EPSILON);
    if (!Number.isFinite(weights[index])) return undefined;
  }
  return { weights, meanGradient, meanSquare, steps };
}

/** Gradient steps on one loss. Its program is built when it is first needed. */
export class Optimiser<Batch extends string> {
  private readonly pieces: number;
  private readonly program: GradientProgram<Batch>;
  private executable: Promise<Executable<Batch | 'weights', 'gradient' | 'loss'>> | undefined;

  /** `programFor` is given the task with a piece for its batch. The loss must be a mean over samples. */
  constructor(
    private readonly engine: Engine,
    private readonly task: Task,
    { filters }: Pick<Architecture, 'filters'>,
    programFor: (task: Task) => GradientProgram<Batch>,
  ) {
    const batch = engine.samplesAtATime(task.settings.batch, filters * task.basis.actuatorsAcross ** 2);
    this.pieces = task.settings.batch / batch;
    this.program = programFor({ ...task, settings: { ...task.settings, batch } });
  }

  /** Returns the loss before the step. A step that would leave a weight non-finite is not taken. */
  async descend(network: Trainable, batch: Arrays<Batch>, learningRate: number): Promise<number> {
    const { loss, gradient } = await this.differentiate(network.weights, batch);
    const clipped = Math.min(1, this.task.settings.gradientClip / norm(gradient));
    Object.assign(network, adam(network, gradient, clipped, learningRate));
    return loss;
  }

  async differentiate(weights: Float32Array, batch: Arrays<Batch>): Promise<{ loss: number; gradient: Float32Array }> {
    const { pieces, program } = this;
    const executable = await (this.executable ??= this.engine.compile(program));
    const whole = { ...batch, weights };
    const [gradients, losses]: Float32Array[][] = [[], []];
    for (let piece = 0; piece < pieces; piece++) {
      // What has no more values than one piece takes is the same for all of them.
      const inputs = mapValues(
        program.inputs,
        (shape, name) => rowsOf(whole[name], sizeOf(shape))[piece] ?? whole[name],
      );
      ({ gradient: gradients[piece], loss: losses[piece] } = await executable.run(inputs));
    }
    return { loss: meanRow(losses)[0], gradient: meanRow(gradients) };
  }
}

export function cosineRates(steps: number, first: number, finalShare: number): number[] {
  const share = (step: number): number =>
    finalShare + ((1 - finalShare) * (1 + Math.cos((Math.PI * step) / steps))) / 2;
  return Array.from({ length: steps }, (_, step) => first * share(step));
}
