// A stored calibration, as it is listed.
import { z } from 'zod';
import { entry, id, madeWith, pair } from './entries.js';

export const calibrationStep = z.enum([
  'dark',
  'pupils',
  'reference',
  'delay',
  'registration',
  'optics',
  'actuators',
  'basis',
  'matrix',
  'reconstructor',
  'check',
  'sky',
]);

const registration = z.object({
  isFlipped: z.boolean(),
  turnDeg: z.number(),
  scale: z.number(),
  shiftPitches: pair,
});

const optics = z.object({
  lampWavelengthNm: z.number(),
  lampObstruction: z.number(),
  gain: z.number(),
  gainScatter: z.number(),
  coupling: z.number(),
  quadraticPerUm: z.number(),
  staticNm: z.number(),
  countsPerElectron: z.number(),
});

const grade = z.object({
  pokeNm: z.number(),
  linearity: z.number(),
  signalToNoise: z.number(),
  gain: z.number(),
  error: z.number(),
  offsetNm: z.number(),
});

export const calibrationEntry = entry.extend({
  parent: id.nullable().describe('The calibration that its other parts come from.'),
  made: z.array(z.string()).describe('The steps that were run, or the part that was imported.'),
  lacks: z.array(calibrationStep).describe('Steps to run before it can be applied.'),
  basis: z.string().nullable(),
  modes: z.int().nullable().describe('Modes that are corrected.'),
  conditionNumber: z.number().nullable(),
  delayFrames: z.number().nullable(),
  grade: grade
    .nullable()
    .default(null)
    .describe(
      'How it read the bench when it was [checked](calibration.md#the-grade). `linearity` and `gain` are best at 1.',
    ),
  deadActuators: z.array(z.tuple([z.int(), z.int()])).describe('Each as [y, x].'),
  pupils: z
    .array(z.object({ y: z.number(), x: z.number(), diameter: z.number() }))
    .default([])
    .describe('The pupil images: as fitted, or else as found or given.'),
  registration: registration
    .extend({ errorPitches: z.number() })
    .nullable()
    .default(null)
    .describe('Where the mirror lies on the pupil, and how far single pokes were seen from there.'),
  unexplained: z
    .number()
    .nullable()
    .default(null)
    .describe("The share of the frames' variance that the fit of the optics left."),
  optics: optics
    .nullable()
    .default(null)
    .describe('What a good fit found. `staticNm` is an rms, without tip and tilt.'),
  twinProblem: z
    .string()
    .nullable()
    .default(null)
    .describe('Why there is no twin, so that a bootstrap keeps to the lamp.'),
  madeWith,
});

export const calibrationBase = z.union([z.enum(['current', 'nothing']), id]).default('current');

export type CalibrationStep = z.infer<typeof calibrationStep>;
export type CalibrationEntry = z.infer<typeof calibrationEntry>;
