import { z } from 'zod';
import { engineSettings } from '../compute/index.js';
import { leak } from '../learning/index.js';

export const loopSettings = z
  .strictObject({
    engine: engineSettings,
    controller: z
      .enum(['policy', 'integrator'])
      .default('policy')
      .describe('What the server closes the loop with at start.'),
  })
  .prefault({});

export const calibrationSettings = z
  .strictObject({
    modes: z.int().min(1).max(2304).default(196).describe('Karhunen-Loève modes that are controlled.'),
    pokeNm: z.number().positive().max(1000).default(10).describe('Size of each push and pull, rms over the pupil.'),
    framesPerPoke: z.int().min(1).max(100).default(2).describe('Frames averaged for each poke, once it has settled.'),
    magnitude: z.number().min(-10).max(20).default(-3).describe('Brightness of the internal source.'),
    validThreshold: z
      .number()
      .min(0)
      .max(1)
      .default(0.1)
      .describe('A valid pixel gets at least this share of the mean light.'),
    maxCondition: z
      .number()
      .min(1)
      .default(100)
      .describe('An interaction matrix with a worse condition number is refused.'),
  })
  .prefault({});

export const integratorGain = z.number().min(0).max(3);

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
  })
  .prefault({});

const factor = z.number().min(1);

export const supervisionSettings = z
  .strictObject({
    enabled: z
      .boolean()
      .default(true)
      .describe('Whether new policies are checked and tried, and a lost lock is sought again.'),
    tolerance: factor
      .default(1.25)
      .describe('A policy this much worse than the last, in its check or over its trial, is dropped.'),
    abortFactor: factor.default(1.8).describe('A trial ends at once when the last 16 frames are this much worse.'),
    trialFrames: z.int().min(20).max(100_000).default(150).describe('Frames for which a new policy is on trial.'),
    lostLockFactor: factor
      .default(3)
      .describe('Lock is lost when the last 16 frames are this much worse than the last 200.'),
    cliffNm: z
      .number()
      .positive()
      .default(2500)
      .describe('A lasting, isolated step this high between neighbouring actuators is a false lock.'),
  })
  .prefault({});

export type CalibrationSettings = z.infer<typeof calibrationSettings>;
export type IntegratorSettings = z.infer<typeof integratorSettings>;
export type SupervisionSettings = z.infer<typeof supervisionSettings>;
