import { z } from 'zod';
import { engineSettings } from '../compute/index.js';
import { leak } from '../learning/index.js';

export const loopSettings = z
  .strictObject({
    engine: engineSettings,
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
    controller: z
      .enum(['policy', 'integrator'])
      .default('policy')
      .describe('What the server closes the loop with at start.'),
  })
  .prefault({});

export const calibrationSettings = z
  .strictObject({
    basis: z
      .enum(['kl', 'zernike', 'file'])
      .default('kl')
      .describe("Karhunen-Loève modes, the mirror's fits to the Zernike polynomials, or those in `basisFile`."),
    basisFile: z.string().default('').describe('A FITS file of modes.'),
    skippedModes: z
      .int()
      .min(0)
      .default(0)
      .describe('Modes at the start of that file that are left out, such as piston.'),
    modes: z
      .int()
      .min(1)
      .max(2304)
      .default(196)
      .describe('Modes that are measured. If the pupil lights up to a tenth fewer, all that it lights.'),
    cutOff: z
      .int()
      .min(0)
      .default(0)
      .describe('Only the lowest so many modes are reconstructed and corrected. 0 means all.'),
    method: z
      .enum(['push-pull', 'hadamard'])
      .default('push-pull')
      .describe('Pokes one mode at a time, or all actuators at once in Hadamard patterns.'),
    findDeadActuators: z
      .boolean()
      .default(true)
      .describe('Whether a whole calibration looks for dead actuators, and leaves them out.'),
    pokeNm: z
      .number()
      .positive()
      .max(1000)
      .default(10)
      .describe('Size of each push and pull: the rms of a mode, or the step of an actuator.'),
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

export const guardSettings = z
  .strictObject({
    saturatedShare: z
      .number()
      .min(0)
      .max(1)
      .default(0.2)
      .describe('More than this share of the actuators at a stroke limit is saturation.'),
    saturatedFrames: z.int().min(1).default(100).describe('Saturation for so many frames in a row trips the loop.'),
    staleMs: z.number().min(2).default(250).describe('So long without a frame trips the loop, in real time.'),
    frozenFrames: z
      .int()
      .min(2)
      .default(10)
      .describe('So many identical frames, while the mirror moves, trip the loop.'),
    leastCounts: z
      .number()
      .min(0)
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
      .default(60)
      .describe(
        'Largest rms of a sensor offset. Beyond its linear range the sensor never reads the offset, and the mirror runs away.',
      ),
    darkFrames: z.int().min(1).default(50).describe('So many dark frames in a row trip the loop.'),
  })
  .prefault({});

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
      .max(2304)
      .default([])
      .describe(`Factors on the gain of each mode, lowest first; the rest have 1. No product exceeds ${MAX_GAIN}.`),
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
      .default(2000)
      .describe('A lasting, isolated step this high between neighbouring actuators is a false lock.'),
  })
  .prefault({});

export type GuardSettings = z.infer<typeof guardSettings>;
export type IntegratorSettings = z.infer<typeof integratorSettings>;
export type SupervisionSettings = z.infer<typeof supervisionSettings>;
