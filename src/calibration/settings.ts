import { z } from 'zod';
import { MOST_CELLS } from '../hal/index.js';

export const calibrationSettings = z
  .strictObject({
    basis: z
      .enum(['kl', 'zernike', 'file'])
      .default('kl')
      .describe("Karhunen-Loève modes, the mirror's fits to the Zernike polynomials, or those in `basisFile`."),
    basisFile: z.string().default('').describe('A file of modes: FITS, .npy, .npz or a text table.'),
    skippedModes: z
      .int()
      .min(0)
      .max(MOST_CELLS)
      .default(0)
      .describe('Modes at the start of that file that are left out, such as piston.'),
    modes: z
      .int()
      .min(1)
      .max(MOST_CELLS)
      .default(196)
      .describe('Modes that are measured. If the pupil lights up to a tenth fewer, all that it lights.'),
    cutOff: z
      .int()
      .min(0)
      .max(MOST_CELLS)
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
      .max(1e12)
      .default(100)
      .describe('An interaction matrix with a worse condition number is refused.'),
  })
  .prefault({});

export type CalibrationSettings = z.infer<typeof calibrationSettings>;
