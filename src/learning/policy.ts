// A policy as data, and as tensor programs (Eq. 2).
import * as tf from '@tensorflow/tfjs';
import { z } from 'zod';
import { chain, convolve, defineProgram, type Program, storedOrder, take } from '../compute/index.js';
import { actuatorCells, type ModalBasis, projectionStages } from '../optics/index.js';
import type { LearnedReconstructor } from './learned-reconstructor.js';
import {
  addBias,
  afterFirstLayer,
  type Architecture,
  evened,
  formOf,
  formSchema,
  forward,
  type Layers,
  unpack,
} from './network.js';
import { filters, history, leak, MAX_HISTORY } from './settings.js';

/** The bench that a policy was trained for. It is refused on any other. */
const bindingSchema = z.object({
  /** One character per grid cell, row-major: 1 where there is an actuator. */
  actuatorMap: z.string().regex(/^[01]+$/),
  unitNm: z.number().positive(),
  delayFrames: z.int().positive(),
  frameRateHz: z.number().positive(),
  pupilImages: z.int().nonnegative(),
  /** Absent for pixels. */
  signal: z.enum(['slopes', 'centroids']).optional(),
});

/** How the calibration that a policy was trained on reads the sensor: controllers/calibration-sketch.ts. */
export const sketchSchema = z.object({
  readings: z.array(z.number()).length(256),
  shiftPitches: z.tuple([z.number(), z.number()]).nullable(),
});

export const policyDescriptionSchema = z.object({
  history,
  filters,
  leak,
  actionLimit: z.number().positive(),
  observationScale: z.number().positive(),
  actionScale: z.number().positive(),
  binding: bindingSchema,
  calibration: z.string(),
  ...formSchema.shape,
  sketch: sketchSchema.optional(),
});

export const onnxDescriptionSchema = policyDescriptionSchema
  .pick({ leak: true, binding: true, calibration: true })
  .extend({
    history: z.int().min(1).max(MAX_HISTORY),
    actionLimit: z.number().positive().optional(),
    sketch: sketchSchema.optional(),
  });

export type Sketch = z.infer<typeof sketchSchema>;
export type Binding = z.infer<typeof bindingSchema>;
export type PolicyDescription = z.infer<typeof policyDescriptionSchema>;

/** Without a reconstructor of its own, a policy sees the linear reconstruction. */
export type Policy = ConvolutionalPolicy | OnnxPolicy;

export interface OnnxPolicy {
  description: z.infer<typeof onnxDescriptionSchema>;
  model: Uint8Array;
  reconstructor?: LearnedReconstructor;
}

/** Of our own family, which the trainer can improve. */
export interface ConvolutionalPolicy {
  description: PolicyDescription;
  weights: Float32Array;
  reconstructor?: LearnedReconstructor;
  /** [cells, cells]. An imported policy brings its own, in place of the projection on the calibration's modes. */
  projection?: Float32Array;
}

export const cellsOf = ({ actuatorMap }: Pick<Binding, 'actuatorMap'>): number[] =>
  actuatorCells(Uint8Array.from(actuatorMap, Number));

export function policyArchitecture(description: PolicyDescription): Architecture {
  return { inputPlanes: 2 * description.history - 1, filters: description.filters, ...formOf(description) };
}

/** The networks' input, divided by the scales. The past is oldest first, in pieces, so that each has a gradient of its own. */
export interface State {
  observation: tf.Tensor;
  pastObservations: tf.Tensor[];
  pastActions: tf.Tensor[];
}

/** The plane order of the published PO4AO networks. */
export const statePlanes = (state: State): tf.Tensor[] => [
  state.observation,
  ...state.pastObservations,
  ...state.pastActions,
];

function limited(output: tf.Tensor, { actionScale, actionLimit }: PolicyDescription): tf.Tensor {
  return tf.clipByValue(tf.mul(output, actionScale), -actionLimit, actionLimit);
}

/** The action in command units, before its projection on the modes. */
export function rawAction(layers: Layers, state: State, description: PolicyDescription): tf.Tensor {
  return limited(forward(layers, tf.concat(statePlanes(state), 1), description), description);
}

export interface PolicyPrograms {
  recall: Program<'pastObservations' | 'pastActions', 'memory'>;
  act: Program<'observation' | 'memory', 'action'>;
}

/**
 * The first layer is linear, so the past's share of it (`memory`) can be summed before the frame arrives.
 * The scales are folded into the filters.
 */
export function policyPrograms(
  { description, weights, projection }: ConvolutionalPolicy,
  basis: ModalBasis,
): PolicyPrograms {
  const { observationScale, actionScale } = description;
  const past = description.history - 1;
  const across = basis.actuatorsAcross;
  const planes = (count: number): number[] => [1, count, across, across];
  const order = storedOrder(description.filters);
  const architecture = policyArchitecture(description);
  const unpacked = (): Layers => unpack(evened(weights, architecture), architecture);
  const network = defineProgram(
    { observation: planes(1), memory: order.map((axis) => planes(description.filters)[axis]) },
    ({ observation, memory }) => {
      const layers = unpacked();
      const firstSum = tf.add(
        convolve(observation, tf.div(take(layers[0], 1, 0, 1), observationScale)),
        tf.transpose(memory, order),
      );
      const raw = limited(afterFirstLayer(layers, firstSum, description), description);
      if (!projection) return { image: raw };
      const matrix = tf.tensor(projection, [raw.size, raw.size]);
      return { image: tf.reshape(tf.matMul(tf.reshape(raw, [1, -1]), matrix, false, true), raw.shape) };
    },
  );
  return {
    recall: defineProgram({ pastObservations: planes(past), pastActions: planes(past) }, (inputs) => {
      const [filter, bias] = unpacked();
      const scaled = [
        tf.div(take(filter, 1, 1, past), observationScale),
        tf.div(take(filter, 1, 1 + past, past), actionScale),
      ];
      return {
        memory: tf.transpose(
          addBias(convolve(tf.concat([inputs.pastObservations, inputs.pastActions], 1), tf.concat(scaled, 1)), bias),
          order,
        ),
      };
    }),
    act: projection
      ? chain([network], { action: 'image' })
      : chain([network, ...projectionStages(basis)], { action: 'projected' }),
  };
}
