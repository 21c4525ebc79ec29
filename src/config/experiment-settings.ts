import { z } from 'zod';
import { integratorGain, regularisation } from '../controllers/index.js';
import { leak } from '../learning/index.js';
import { r0M, weatherSettings, windMPerS } from '../optics/index.js';
import { mirrorShiftPitches } from '../sim-backend/index.js';

const candidates = (value: z.ZodNumber) => z.array(value).min(1).max(32);

const tuning = z.strictObject({
  gains: candidates(integratorGain)
    .default([0.3, 0.5, 0.7, 0.9, 1.1, 1.4, 1.8, 2.4])
    .describe('Integrator gains to try.'),
  leaks: candidates(leak).default([0.7, 0.8, 0.9, 0.95, 0.98, 0.995, 1]).describe('Leaks to try.'),
  modeShares: candidates(z.number().positive().max(1))
    .default([0.2, 0.45, 0.75, 1])
    .describe('Shares of the modes to try.'),
  predictor: z
    .strictObject({
      gains: candidates(integratorGain).default([0.2, 0.6, 1]).describe("The predictor's first gains to try."),
      leaks: candidates(leak).default([0.9, 0.95, 0.99]).describe('Its leaks to try.'),
      regularisations: candidates(regularisation).default([0.002, 0.02]).describe('Its regularisations to try.'),
    })
    .prefault({}),
  stages: z
    .array(
      z.strictObject({
        candidates: z
          .int()
          .min(1)
          .max(32 ** 3)
          .optional(),
        frames: z.int().min(100).max(60_000),
      }),
    )
    .min(1)
    .default([
      { frames: 300 },
      { candidates: 16, frames: 1500 },
      { candidates: 4, frames: 6000 },
      { candidates: 1, frames: 30_000 },
    ])
    .describe('Each stage tries the best `candidates` so far, or all, and the best of each leak, for `frames` each.'),
});

const change = z.strictObject({
  episode: z.int().min(1).max(100_000),
  r0M: r0M.optional(),
  windMPerS: windMPerS.optional(),
  windDirectionDeg: weatherSettings.shape.windDirectionDeg.unwrap().optional(),
  mirrorShiftPitches: mirrorShiftPitches.optional(),
});

export const experimentSettings = z
  .strictObject({
    episodes: z.int().min(1).max(100_000).default(60).describe('Episodes in one run.'),
    changes: z
      .array(change)
      .default([])
      .describe(
        'New `r0M`, `windMPerS`, `windDirectionDeg` or `mirrorShiftPitches` from an `episode` on, counted from 1.',
      ),
    tuning: tuning.prefault({}),
  })
  .prefault({});
