import { z } from 'zod';
import { integratorGain } from '../controllers/index.js';
import { commandSize, learningRate, steps } from '../learning/index.js';
import { outerScaleM, r0M, windMPerS } from '../optics/index.js';

const MAX_SCRIPT_FRAMES = 1000;

const range = (value: z.ZodNumber) =>
  z.tuple([value, value]).refine(([low, high]) => low <= high, 'must be [lowest, highest]');
const episodeFrames = z.int().min(80).max(MAX_SCRIPT_FRAMES);
const noise = commandSize;

export const bootstrapSettings = z
  .strictObject({
    startFromPreset: z
      .string()
      .default('')
      .describe('A smaller bench to bootstrap first, whose weights this one starts from.'),
    rounds: z
      .int()
      .min(1)
      .max(64)
      .default(4)
      .describe('The expert drives the first round, and the policy so far the others.'),
    episodesPerRound: z.int().min(1).max(500).default(32).describe('Each has its own weather, gain and noise.'),
    episodeFrames: episodeFrames.default(125).describe('Frames in an episode.'),
    r0M: range(r0M).default([0.05, 0.2]).describe('Range of r0 at 500 nm.'),
    r0Draw: z
      .enum(['logarithmic', 'uniform'])
      .default('logarithmic')
      .describe('`logarithmic` favours poor seeing, where there is most to learn.'),
    windMPerS: range(windMPerS).default([5, 30]).describe('Range of the effective wind; its direction is any.'),
    outerScaleM: outerScaleM.default(25).describe('Outer scale of the turbulence that the mirror plays.'),
    magnitude: range(z.number().min(-10).max(20))
      .default([2, 6])
      .describe("Range of the internal source's brightness."),
    expertGain: range(integratorGain).default([0.1, 0.9]).describe("Range of the expert's gain (g in Eq. 9)."),
    expertNoise: range(noise).default([0, 0.04]).describe('Range of the rms noise on each actuator, in command units.'),
    policyNoise: range(noise).default([0, 0.03]).describe('The same, in the rounds that the policy drives.'),
    reconstructorSteps: steps.default(600).describe('Gradient steps of the learned reconstructor in each round.'),
    imitationSteps: steps
      .default(300)
      .describe('Gradient steps in each round that teach the policy the best action in hindsight.'),
    dynamicsSteps: steps.default(800).describe('Gradient steps of each dynamics model after the last round.'),
    policySteps: steps.default(100).describe('Gradient steps of the policy through the dynamics models after that.'),
    learningRate: learningRate
      .default(3e-3)
      .describe('First Adam step size of the reconstructor, imitation and dynamics.'),
    policyLearningRate: learningRate
      .default(5e-4)
      .describe('First Adam step size of the policy through the dynamics models.'),
    finalRateShare: z.number().min(0).max(1).default(0.02).describe('Step sizes fall along a cosine to this share.'),
  })
  .prefault({});

export const po4aoSettings = z
  .strictObject({
    episodes: z.int().min(1).max(200).default(20).describe("Episodes of the original PO4AO's warm-up, on the sky."),
    episodeFrames: episodeFrames.default(500).describe('Frames in each.'),
    gain: integratorGain.default(0.6).describe('Gain of the integrator that drives them.'),
    noise: noise
      .default(0.0135)
      .describe('Exploration noise in the first, in command units; it falls linearly to zero.'),
    noiseKind: z
      .enum(['normal', 'signs'])
      .default('normal')
      .describe('`signs` is the published code: ± the noise level.'),
    dynamicsSteps: steps.default(1000).describe('Gradient steps of each dynamics model after the warm-up.'),
    policySteps: steps.default(300).describe('Gradient steps of the policy after that.'),
    learningRate: learningRate.default(1e-3).describe('Adam step size of both.'),
  })
  .prefault({});
