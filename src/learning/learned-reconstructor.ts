// A small network that reads the residual from one frame, where the linear reconstruction has saturated.
// Its input planes are the linear reconstruction, then the sensor's pupil images on the actuator grid.
import * as tf from '@tensorflow/tfjs';
import { z } from 'zod';
import { type Arrays, type Engine, joinRows, take } from '../compute/index.js';
import { registrationSchema } from '../optics/index.js';
import { evened, formSchema, forward, type Layers, unpack } from './network.js';
import { batchOf, Objective, type Task } from './objective.js';
import { gradientProgram, type GradientProgram, Optimiser, trainable, type Trainable } from './optimiser.js';
import { filters } from './settings.js';

export const reconstructorDescriptionSchema = z.object({
  inputPlanes: z.int().min(1).max(64),
  filters,
  /** A typical linear observation, in command units. */
  scale: z.number().positive(),
  ...formSchema.shape,
  biasAcross: z.int().min(1).max(64).optional(),
  /** Each pupil image gives the square of this many planes. One unless it is given. */
  samplesPerPitch: z.int().min(1).max(2).optional(),
  /** Whether its first plane is by the calibration's sky reconstructor. The network then only adds to that plane. */
  readsSky: z.boolean().optional(),
  /** Where the actuators lay on the lamp. Without it, upright and centred. */
  registration: registrationSchema.optional(),
  /** How far the sky has since shown them to have moved, along the grid's own y and x. */
  flexurePitches: z.tuple([z.number().min(-2).max(2), z.number().min(-2).max(2)]).optional(),
});

export type ReconstructorDescription = z.infer<typeof reconstructorDescriptionSchema>;

/** How a frame becomes its input planes. */
export type Sampling = Pick<
  ReconstructorDescription,
  'samplesPerPitch' | 'readsSky' | 'registration' | 'flexurePitches'
>;

export const inputPlanesOf = (pupilImages: number, { samplesPerPitch = 1 }: Sampling): number =>
  1 + pupilImages * samplesPerPitch ** 2;

export interface LearnedReconstructor {
  description: ReconstructorDescription;
  weights: Float32Array;
}

// A saturated sensor under-reads, so the output needs more range than the input.
const OUTPUT_GAIN = 1.5;

function estimate(
  [filter, ...rest]: Layers,
  planes: tf.Tensor,
  { inputPlanes, scale, readsSky, activation }: ReconstructorDescription,
): tf.Tensor {
  const perPlane = Array.from({ length: inputPlanes }, (_, plane) => (plane === 0 ? 1 / scale : 1));
  const scaledFilter = tf.mul(filter, tf.tensor(perPlane, [inputPlanes, 1, 1]));
  const output = tf.mul(forward([scaledFilter, ...rest], planes, { activation }), OUTPUT_GAIN * scale);
  return readsSky ? tf.add(output, take(planes, 1, 0, 1)) : output;
}

/** The residual in command units, before its projection on the modes. */
export function learnedResidual({ description, weights }: LearnedReconstructor, planes: tf.Tensor): tf.Tensor {
  return estimate(unpack(evened(weights, description), description), planes, description);
}

export function reconstructorGradient(
  description: ReconstructorDescription,
  task: Task,
): GradientProgram<'planes' | 'residual'> {
  const shapes = { planes: batchOf(task, description.inputPlanes), residual: batchOf(task, 1) };
  return gradientProgram(description, shapes, (layers, { planes, residual }) =>
    new Objective(task, description.scale).mismatch(estimate(layers, planes, description), residual),
  );
}

/** Gradient steps of one reconstructor, on frames whose residual is known. */
export class ReconstructorLearner {
  private readonly network: Trainable;
  private readonly optimiser: Optimiser<'planes' | 'residual'>;

  constructor(
    private readonly start: LearnedReconstructor,
    private readonly task: Task,
    engine: Engine,
  ) {
    const { description, weights } = start;
    this.network = trainable(weights);
    this.optimiser = new Optimiser(engine, task, description, (piece) => reconstructorGradient(description, piece));
  }

  get reconstructor(): LearnedReconstructor {
    return { ...this.start, weights: this.network.weights };
  }

  step(draw: () => Arrays<'planes' | 'residual'>, learningRate: number): Promise<number> {
    const samples = Array.from({ length: this.task.settings.batch }, draw);
    const [planes, residual] = (['planes', 'residual'] as const).map((name) =>
      joinRows(samples.map((sample) => sample[name])),
    );
    return this.optimiser.descend(this.network, { planes, residual }, learningRate);
  }
}
