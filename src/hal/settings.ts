import { z } from 'zod';

export const MOST_ACTUATORS_ACROSS = 64;
/** It bounds every count of actuators or modes. */
export const MOST_CELLS = MOST_ACTUATORS_ACROSS ** 2;

export const wavelengthNm = z.number().min(300).max(15_000);
export const pupilImage = z.strictObject({
  y: z.number().min(-1e4).max(1e4),
  x: z.number().min(-1e4).max(1e4),
  diameter: z.number().positive().max(1e4),
});
export const frameShape = z
  .array(z.int().min(1).max(512))
  .refine(({ length }) => length === 0 || length === 2, 'must be [height, width]');

export const benchSettings = z
  .strictObject({
    clock: z
      .enum(['realtime', 'lockstep'])
      .default('realtime')
      .describe('`realtime`: the bench runs free. `lockstep`: it waits for each command, so a seed fixes the result.'),
    frameRateHz: z.number().min(10).max(10_000).default(1000).describe('Frames per second of the wavefront camera.'),
    delayFrames: z
      .int('must be a whole number; give the simulator a fraction as simulator.extraDelayFrames')
      .min(1)
      .max(16)
      .default(2)
      .describe('Frames from an exposure to the first exposure that sees its command.'),
    diameterM: z.number().min(0.1).max(50).default(3.2).describe('Diameter of the pupil on the sky.'),
    obstruction: z.number().min(0).max(0.6).default(0.14).describe('Central obstruction, as a share of the diameter.'),
    lampWavelengthNm: wavelengthNm
      .optional()
      .describe("What the sensor sees from the lamp. Without it, a real bench's is inferred from `mirror.unitNm`."),
    skyBandNm: z
      .tuple([wavelengthNm, wavelengthNm])
      .refine(([shortest, longest]) => shortest <= longest, 'must be [shortest, longest]')
      .optional()
      .describe("What the sensor sees from the star. Without it, a real bench's is taken to be its lamp's."),
  })
  .prefault({});

const limit = z.number().positive().max(1e12).optional();

export const mirrorSettings = z
  .strictObject({
    actuatorsAcross: z.int().min(5).max(MOST_ACTUATORS_ACROSS).default(17).describe('Side of the actuator grid.'),
    pitchesBeyondRim: z.number().min(0).max(2).default(0.75).describe('How far outside the pupil actuators reach.'),
    rowLengths: z
      .array(z.int().min(0).max(MOST_ACTUATORS_ACROSS))
      .default([])
      .describe('Actuators in each row, centred, in place of a disc.'),
    actuators: z
      .array(z.tuple([z.int().min(0).max(1e4), z.int().min(0).max(1e4)]))
      .default([])
      .describe("Each actuator as [y, x], in the mirror's own order, in place of both."),
    actuatorFile: z
      .string()
      .default('')
      .describe('A file that gives `actuators`: those pairs, or the grid with 1 or its number for each.'),
    coupling: z.number().min(0.05).max(0.5).default(0.2).describe('Height of an influence function one pitch away.'),
    unitNm: z.number().min(1e-6).max(1e9).default(1000).describe('Wavefront path of one command unit.'),
    strokeMin: z.number().negative().min(-1e9).default(-5).describe('Lowest command that an actuator may be sent.'),
    strokeMax: z.number().positive().max(1e9).default(5).describe('Highest command that an actuator may be sent.'),
    maxNeighbourStep: limit.describe('Largest difference between the commands of two actuators side by side.'),
    maxFrameStep: limit.describe("Largest change of an actuator's command from one frame to the next."),
    maxTotalStroke: limit.describe('Largest sum of the absolute commands of all actuators.'),
  })
  .prefault({});

const streamName = z.string().regex(/^[^/\0]{0,79}$/, 'must be a name of up to 79 characters, without its directory');

export const hardwareSettings = z
  .strictObject({
    backend: z
      .enum(['simulator', 'streams', 'module'])
      .default('simulator')
      .describe('What the server drives: the simulator, ImageStreamIO streams, or a module of your own.'),
    module: z.string().default('').describe('The file of that module.'),
    options: z.record(z.string(), z.json()).default({}).describe('Passed to that module.'),
    delivers: z
      .enum(['pixels', 'reconstructed'])
      .default('pixels')
      .describe('Whether a frame is camera pixels, or an observation on the actuator grid already.'),
    frameShape: frameShape
      .default([])
      .describe("[height, width] of the pixels. Without it, shape and pupils are the simulated sensor's."),
    pupils: z
      .array(pupilImage)
      .max(8)
      .default([])
      .describe(
        'The upright pupil images in those pixels, each with `y`, `x` and `diameter`. Without them, calibration finds them.',
      ),
    signal: z
      .enum(['pixels', 'slopes', 'centroids'])
      .default('pixels')
      .describe(
        "What is made of those pixels: a pyramid's or a Zernike sensor's own, a pyramid's slopes, or a Shack-Hartmann's centroids.",
      ),
    spotPixels: z
      .int()
      .min(2)
      .max(128)
      .default(8)
      .describe('For centroids: pixels across each lenslet. The lenslets tile the frame.'),
    directory: z
      .string()
      .default('')
      .describe('Where the streams are. Without it: MILK_SHM_DIR, /milk/shm or /tmp, the first that exists.'),
    frameStream: streamName.min(1).default('pclb_frame').describe('The stream that the loop waits on.'),
    commandStream: streamName.min(1).default('pclb_command').describe('The stream that takes the whole command.'),
    sourceStream: streamName.default('').describe('One that switches the light. Without it, the operator is asked to.'),
    strehlStream: streamName.default('').describe('One that holds the Strehl ratio, if there is one.'),
    commandLayout: z
      .enum(['actuators', 'grid'])
      .default('actuators')
      .describe('Whether a command has a value for each actuator, or for each cell of the grid.'),
    transpose: z.boolean().default(false).describe("Whether the stream's frame is transposed on its way in."),
    frameScale: z
      .number()
      .min(-1e12)
      .max(1e12)
      .refine((scale) => scale !== 0, 'must not be zero')
      .default(1)
      .describe('What it is multiplied by; -1 negates it.'),
    heldFrames: z
      .int()
      .min(0)
      .max(8)
      .default(0)
      .describe('Frames for which each command is held back. They count towards `bench.delayFrames`.'),
  })
  .prefault({});

export type HardwareSettings = z.infer<typeof hardwareSettings>;
export type BenchSettings = z.infer<typeof benchSettings>;
export type MirrorSettings = z.infer<typeof mirrorSettings>;
