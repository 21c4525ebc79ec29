import { z } from 'zod';

export const benchSettings = z
  .strictObject({
    clock: z
      .enum(['realtime', 'lockstep'])
      .default('realtime')
      .describe('`realtime`: the bench runs free. `lockstep`: it waits for each command, so a seed fixes the result.'),
    frameRateHz: z.number().min(10).max(10_000).default(1000).describe('Frames per second of the wavefront camera.'),
    delayFrames: z
      .int()
      .min(1)
      .max(16)
      .default(2)
      .describe('Frames from an exposure to the first exposure that sees its command.'),
    diameterM: z.number().min(0.1).max(50).default(3.2).describe('Diameter of the pupil on the sky.'),
    obstruction: z.number().min(0).max(0.6).default(0.14).describe('Central obstruction, as a share of the diameter.'),
  })
  .prefault({});

export const mirrorSettings = z
  .strictObject({
    actuatorsAcross: z.int().min(5).max(48).default(17).describe('Side of the actuator grid.'),
    pitchesBeyondRim: z.number().min(0).max(2).default(0.75).describe('How far outside the pupil actuators reach.'),
    coupling: z.number().min(0.05).max(0.5).default(0.2).describe('Height of an influence function one pitch away.'),
    unitNm: z.number().positive().default(1000).describe('Wavefront path of one command unit.'),
    strokeMin: z.number().negative().default(-5).describe('Lowest command that an actuator may be sent.'),
    strokeMax: z.number().positive().default(5).describe('Highest command that an actuator may be sent.'),
  })
  .prefault({});

export type BenchSettings = z.infer<typeof benchSettings>;
export type MirrorSettings = z.infer<typeof mirrorSettings>;
