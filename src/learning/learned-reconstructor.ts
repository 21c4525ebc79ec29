// A small network that reads the residual from one frame, where the linear reconstruction has saturated.
// Its input planes are the linear reconstruction, then the sensor's pupil images on the actuator grid.
import * as tf from '@tensorflow/tfjs';
import { z } from 'zod';
import { forward, type Layers, unpack } from './network.js';
import { batchOf, Objective, type Task } from './objective.js';
import { gradientProgram, type GradientProgram } from './optimiser.js';
import { filters } from './settings.js';

export const reconstructorDescriptionSchema = z.object({
  inputPlanes: z.int().min(1).max(64),
  filters,
  /** A typical linear observation, in command units. */
  scale: z.number().positive(),
});

export type ReconstructorDescription = z.infer<typeof reconstructorDescriptionSchema>;

export interface LearnedReconstructor {
  description: ReconstructorDescription;
  weights: Float32Array;
}

// A saturated sensor under-reads, so the output needs more range than the input.
const OUTPUT_GAIN = 1.5;

function estimate(
  [filter, ...rest]: Layers,
  planes: tf.Tensor,
  { inputPlanes, scale }: ReconstructorDescription,
): tf.Tensor {
  const perPlane = Array.from({ length: inputPlanes }, (_, plane) => (plane === 0 ? 1 / scale : 1));
  const scaledFilter = tf.mul(filter, tf.tensor(perPlane, [inputPlanes, 1, 1]));
  return tf.mul(forward([scaledFilter, ...rest], planes), OUTPUT_GAIN * scale);
}

/** The residual in command units, before its projection on the modes. */
export function learnedResidual({ description, weights }: LearnedReconstructor, planes: tf.Tensor): tf.Tensor {
  return estimate(unpack(weights, description), planes, description);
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
