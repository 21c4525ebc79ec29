// The leaky integrator, with a gain for each mode.
import * as tf from '@tensorflow/tfjs';
import { z } from 'zod';
import { chain, defineProgram, mixRows, type Program } from '../compute/index.js';
import { MOST_CELLS } from '../hal/index.js';
import { leak } from '../learning/index.js';
import { type ModalBasis, modalStages } from '../optics/index.js';
import { type Controller, defineController, type Loaded, type LoopParts } from './controller.js';

export const MAX_GAIN = 3;
export const MAX_MODAL_GAIN = 100;
export const integratorGain = z.number().min(0).max(MAX_GAIN);

export const integratorSettings = z
  .strictObject({
    gain: integratorGain.default(0.6).describe('Share of the observation that is applied each frame.'),
    leak: leak.default(0.95).describe('Share of the last command that is kept.'),
    modeShare: z
      .number()
      .positive()
      .max(1)
      .default(1)
      .describe('Share of the calibrated modes that is corrected, lowest first.'),
    modalGains: z
      .array(z.number().min(0).max(MAX_MODAL_GAIN))
      .max(MOST_CELLS)
      .default([])
      .describe(`Factors on the gain of each mode, lowest first; the rest have 1. No product exceeds ${MAX_GAIN}.`),
  })
  .prefault({});

export type IntegratorSettings = z.infer<typeof integratorSettings>;

export function integratorProgram(basis: ModalBasis): Program<'coefficients' | 'gains', 'action'> {
  const weighting = defineProgram({ coefficients: [1, basis.count], gains: [1, basis.count] }, (inputs) => ({
    coefficients: tf.mul(inputs.coefficients, inputs.gains),
  }));
  return chain([weighting, modalStages(basis).synthesis], { action: 'projected' });
}

export function modeGains({ gain, modeShare, modalGains }: IntegratorSettings, modes: number): Float32Array {
  return Float32Array.from({ length: modes }, (_, mode) =>
    mode < modeShare * modes ? Math.min(MAX_GAIN, gain * (modalGains.at(mode) ?? 1)) : 0,
  );
}

export function createIntegrator(
  settings: IntegratorSettings,
  { step }: Loaded<{ step: ReturnType<typeof integratorProgram> }>,
  { modes }: Pick<LoopParts, 'modes'>,
): Omit<Controller, 'name'> {
  const gains = modeGains(settings, modes);
  // An observation lies within the modes, so one gain for all of them needs no pass over their matrix.
  if (gains.every((gain) => gain === gains[0]))
    return { leak: settings.leak, act: ({ observation }) => mixRows([observation], [gains[0]]) };
  return { leak: settings.leak, act: async ({ coefficients }) => (await step.run({ coefficients, gains })).action };
}

export const integrator = defineController({
  settings: integratorSettings,
  programs: ({ basis }) => ({ step: integratorProgram(basis) }),
  create: createIntegrator,
});
