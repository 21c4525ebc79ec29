// A stored policy, as it is listed.
import { z } from 'zod';
import { entry, id, madeWith } from './entries.js';

const grade = z.object({
  turbulenceNm: z.number(),
  residualNm: z.number(),
  integratorNm: z.number(),
  trailsIntegrator: z.boolean(),
  problem: z.string().nullable(),
});

const bootstrapReport = grade.extend({ playedShare: z.number(), lampOnlyBecause: z.string().nullable() });

export const policyEntry = entry.extend({
  origin: z.enum(['bootstrap', 'trainer', 'import']),
  parent: id.nullable().describe('The nearest stored policy that it was trained from.'),
  agent: id.nullable().describe('Names the dynamics models and warm-up buffer that can train it further.'),
  calibration: id.nullable(),
  history: z.int(),
  filters: z.int().nullable().describe('Null for an ONNX model.'),
  reconstructor: z.enum(['linear', 'learned']),
  frameUs: z.number().nullable().default(null).describe('Of one from outside: what a frame took when it was checked.'),
  scores: z
    .object({ frames: z.int(), residualNm: z.number(), strehl: z.number().nullable() })
    .nullable()
    .describe('Means over the frames for which it drove the mirror, in whatever seeing.'),
  bootstrap: bootstrapReport
    .nullable()
    .default(null)
    .describe(
      "Of a bootstrap's own policy: its grade on the lamp beside the integrator, the share of the turbulence that the stroke held, and why it had no twin.",
    ),
  madeWith,
});

export type Grade = z.infer<typeof grade>;
export type BootstrapReport = z.infer<typeof bootstrapReport>;
export type PolicyEntry = z.infer<typeof policyEntry>;
