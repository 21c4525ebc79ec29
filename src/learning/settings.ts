import { z } from 'zod';
import { engineSettings } from '../compute/index.js';
import { ACTIVATIONS } from '../protocol/index.js';

export const MAX_HISTORY = 64;

export const filters = z.int().min(1).max(256);
export const layers = z.int().min(2).max(12);
export const kernel = z.literal([1, 3, 5, 7, 9]);
export const activation = z.enum(ACTIVATIONS);
export const history = z.int().min(2).max(MAX_HISTORY);
export const leak = z.number().min(0).max(1);
/** Wide, since a command unit may be anything from a count to a metre. */
export const commandSize = z.number().min(0).max(1e9);
export const steps = z.int().min(0).max(1_000_000);
export const learningRate = z.number().positive().max(1);

export const policySettings = z
  .strictObject({
    history: history.default(8).describe('Observations that the policy sees, with one action fewer.'),
    filters: filters.default(16).describe('Channels in each hidden layer of the policy and the dynamics models.'),
    layers: layers.default(3).describe('Convolutions in each of them.'),
    kernel: kernel.default(3).describe('Side of their filters. 3 is by far the fastest to train.'),
    activation: activation.default('leaky-relu').describe('What follows each layer but the last.'),
    leak: leak.default(0.99).describe('Share of the last command that is kept (α in Eq. 3).'),
    actionLimit: commandSize
      .min(1e-12)
      .default(0.2)
      .describe('Limit on the step of each actuator, in command units, before the projection on the modes.'),
    normalise: z.boolean().default(true).describe('Whether the networks see their inputs divided by the warm-up rms.'),
  })
  .prefault({});

export const reconstructorSettings = z
  .strictObject({
    kind: z
      .enum(['auto', 'linear', 'learned'])
      .default('auto')
      .describe('`auto` is `learned` for PCLB and `linear` for the integrator and the original PO4AO.'),
    filters: filters.default(16).describe('Channels in each hidden layer of the learned reconstructor.'),
  })
  .prefault({});

/** What shapes a gradient step, before and on the sky alike. */
export const objectiveSettings = z
  .strictObject({
    ensemble: z.int().min(1).max(16).default(2).describe('Dynamics models; a roll-out advances on their mean.'),
    horizon: z.int().min(1).max(16).default(4).describe('Steps in a roll-out.'),
    batch: z.int().min(1).max(256).default(32).describe('Samples in one gradient step.'),
    actionPenalty: z
      .number()
      .min(0)
      .max(1000)
      .default(0.05)
      .describe('Weight of the squared action beside the squared observation.'),
    metric: z
      .enum(['wavefront', 'actuators'])
      .default('wavefront')
      .describe(
        'Whether an error is measured as variance over the pupil or, as in the paper, as a mean over actuators.',
      ),
    lossFloorNm: z
      .number()
      .min(0)
      .max(1e6)
      .refine((nm) => nm === 0 || nm >= 0.001, 'must be 0, or at least 0.001')
      .default(43)
      .describe('Errors above this rms count by their logarithm, so that outliers do not rule. 0 gives plain squares.'),
    gradientClip: z.number().min(1e-6).max(1e12).default(1).describe('Largest norm of a gradient.'),
  })
  .prefault({});

export const trainingSettings = z
  .strictObject({
    engine: engineSettings,
    enabled: z.boolean().default(true).describe('Whether the policy keeps learning on the sky.'),
    correctsReconstructor: z
      .boolean()
      .default(true)
      .describe(
        'Whether the learned reconstructor follows the sky too. That takes a dither of a tenth of the residual.',
      ),
    episodeFrames: z.int().min(100).max(10_000).default(500).describe('Frames between updates.'),
    replayEpisodes: z.int().min(2).max(1000).default(40).describe('Episodes that the online buffer holds.'),
    warmUpShare: z
      .number()
      .min(0)
      .max(1)
      .default(0.2)
      .describe('Share of each batch from the warm-up buffer (Eq. 10).'),
    dynamicsSteps: steps.default(12).describe('Gradient steps of each dynamics model per update.'),
    policySteps: steps.default(6).describe('Gradient steps of the policy per update.'),
    dynamicsLearningRate: learningRate.default(1e-3).describe('Adam step size of the dynamics models on the sky.'),
    policyLearningRate: learningRate.default(4e-4).describe('Adam step size of the policy on the sky.'),
  })
  .prefault({});

export type PolicySettings = z.infer<typeof policySettings>;
export type ObjectiveSettings = z.infer<typeof objectiveSettings>;
export type TrainingSettings = z.infer<typeof trainingSettings>;
