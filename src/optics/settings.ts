import { z } from 'zod';

export const r0M = z.number().min(0.01).max(10);
export const windMPerS = z.number().min(0).max(200);
export const outerScaleM = z.number().min(1).max(200);

const layer = z.strictObject({
  weight: z.number().positive().describe('Share of the turbulence; the shares are normalised.'),
  relativeSpeed: z.number().positive().describe('Speed relative to the other layers.'),
  directionOffsetDeg: z.number().describe('Direction relative to the mean wind.'),
});

export const weatherSettings = z.strictObject({
  r0M: r0M.default(0.08).describe('Fried parameter at 500 nm.'),
  windMPerS: windMPerS.default(20.35).describe('Effective wind speed: the 5/3 moment over the layers.'),
  windDirectionDeg: z.number().default(120).describe('Where the wind blows to, from +x towards +y.'),
  layers: z
    .array(layer)
    .min(1)
    .max(16)
    .default([
      { weight: 0.5, relativeSpeed: 15, directionOffsetDeg: -18 },
      { weight: 0.3, relativeSpeed: 22, directionOffsetDeg: 0 },
      { weight: 0.2, relativeSpeed: 28, directionOffsetDeg: 45 },
    ])
    .describe('Frozen-flow layers, each with `weight`, `relativeSpeed` and `directionOffsetDeg`.'),
});

export type Weather = z.infer<typeof weatherSettings>;
