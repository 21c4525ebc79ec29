import { z } from 'zod';

export const r0M = z.number().min(0.01).max(10);
export const windMPerS = z.number().min(0).max(200);
const directionDeg = z.number().min(-3600).max(3600);
export const outerScaleM = z.number().min(1).max(200);

const layer = z.strictObject({
  weight: z.number().min(1e-20).max(1e6).describe('Share of the turbulence; the shares are normalised.'),
  relativeSpeed: z.number().min(1e-3).max(1000).describe('Speed relative to the other layers.'),
  directionOffsetDeg: directionDeg.describe('Direction relative to the mean wind.'),
});

// A layer's cost grows with its speed, which a faint one could otherwise have without limit.
const FASTEST_LAYER = 50;

function hasNoRunaway(layers: z.infer<typeof layer>[]): boolean {
  const total = layers.reduce((sum, { weight }) => sum + weight, 0);
  const mean = layers.reduce((sum, { weight, relativeSpeed }) => sum + (weight / total) * relativeSpeed, 0);
  return layers.every(({ relativeSpeed }) => relativeSpeed <= FASTEST_LAYER * mean);
}

export const weatherSettings = z.strictObject({
  r0M: r0M.default(0.08).describe('Fried parameter at 500 nm.'),
  windMPerS: windMPerS.default(20.35).describe('Effective wind speed: the 5/3 moment over the layers.'),
  windDirectionDeg: directionDeg.default(120).describe('Where the wind blows to, from +x towards +y.'),
  boilingShare: z
    .number()
    .min(0)
    .max(1)
    .default(0)
    .describe("Share of the turbulence's power that changes in place, as fast as the wind would change it."),
  layers: z
    .array(layer)
    .min(1)
    .max(16)
    .refine(hasNoRunaway, `must have no layer over ${FASTEST_LAYER} times as fast as their weighted mean`)
    .default([
      { weight: 0.5, relativeSpeed: 15, directionOffsetDeg: -18 },
      { weight: 0.3, relativeSpeed: 22, directionOffsetDeg: 0 },
      { weight: 0.2, relativeSpeed: 28, directionOffsetDeg: 45 },
    ])
    .describe('Frozen-flow layers, each with `weight`, `relativeSpeed` and `directionOffsetDeg`.'),
});

export type Weather = z.infer<typeof weatherSettings>;

export const firstStageSettings = z
  .strictObject({
    actuatorsAcross: z
      .int()
      .min(0)
      .max(128)
      .refine((across) => across !== 1, 'must be 0, or at least 2')
      .default(0)
      .describe(
        'Side of the grid of a first stage, whose residual the simulated sky and the bootstrap then give. 0 means none.',
      ),
    coupling: z.number().min(0.05).max(0.5).default(0.3).describe('Height of its influence function one pitch away.'),
    everyFrames: z.int().min(1).max(16).default(1).describe('Frames of this bench in one of its own.'),
    delayFrames: z.int().min(1).max(8).default(2).describe('Its delay, in its own frames.'),
    gain: z.number().positive().max(2).default(0.5).describe('Gain of its integrator.'),
    leak: z.number().min(0).max(1).default(0.999).describe('Share of its last command that is kept.'),
    noiseNm: z.number().min(0).max(1000).default(0).describe('Noise of its sensor, rms per actuator.'),
  })
  .prefault({});

export type FirstStageSettings = z.infer<typeof firstStageSettings>;

export function firstStageProblem({ gain, delayFrames }: FirstStageSettings): string | undefined {
  const limit = 2 * Math.sin(Math.PI / (4 * delayFrames - 2));
  return gain < 0.99 * limit
    ? undefined
    : `firstStage.gain ${gain} is unstable with firstStage.delayFrames ${delayFrames}; keep it under ${(0.99 * limit).toFixed(2)}`;
}
