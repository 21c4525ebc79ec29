import { z } from 'zod';
import { frameEngineSettings } from '../compute/index.js';
import { SELECTABLE } from '../controllers/index.js';

export const loopSettings = z
  .strictObject({
    engine: frameEngineSettings,
    core: z
      .union([z.enum(['auto', 'any']), z.int().min(0).max(1023)])
      .default('auto')
      .describe(
        "A core for the loop alone, which the server's other threads keep off. `auto` takes the last of four or more.",
      ),
    autoStart: z
      .boolean()
      .default(true)
      .describe('Whether a simulated bench is calibrated, bootstrapped and closed without being asked.'),
    controller: z.enum(SELECTABLE).default('policy').describe('What the server closes the loop with at start.'),
  })
  .prefault({});

export const guardSettings = z
  .strictObject({
    saturatedShare: z
      .number()
      .min(0)
      .max(1)
      .default(0.2)
      .describe('More than this share of the actuators at a stroke limit is saturation.'),
    saturatedFrames: z
      .int()
      .min(1)
      .max(1e9)
      .default(100)
      .describe('Saturation for so many frames in a row trips the loop.'),
    staleMs: z.number().min(2).max(1e9).default(250).describe('So long without a frame trips the loop, in real time.'),
    frozenFrames: z
      .int()
      .min(2)
      .max(1e9)
      .default(10)
      .describe('So many identical frames, while the mirror moves, trip the loop.'),
    leastCounts: z
      .number()
      .min(0)
      .max(1e12)
      .default(50)
      .describe('A frame with less light in the pupil images is dark, and the mirror holds still.'),
    leastLightShare: z
      .number()
      .min(0)
      .max(1)
      .default(0.01)
      .describe('So is one with under this share of the light of the last 1000 frames.'),
    sensorOffsetNm: z
      .number()
      .positive()
      .max(1e6)
      .default(60)
      .describe(
        'Largest rms of a sensor offset. Beyond its linear range the sensor never reads the offset, and the mirror runs away.',
      ),
    darkFrames: z.int().min(1).max(1e9).default(50).describe('So many dark frames in a row trip the loop.'),
  })
  .prefault({});

const factor = z.number().min(1).max(1e9);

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
      .max(1e9)
      .default(2000)
      .describe('A lasting, isolated step this high between neighbouring actuators is a false lock.'),
  })
  .prefault({});

export type GuardSettings = z.infer<typeof guardSettings>;
export type SupervisionSettings = z.infer<typeof supervisionSettings>;
