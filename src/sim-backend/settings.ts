import { z } from 'zod';
import { engineSettings } from '../compute/index.js';
import {
  type BenchSettings,
  frameShape,
  type MirrorSettings,
  MOST_ACTUATORS_ACROSS,
  MOST_CELLS,
  pupilImage,
  wavelengthNm,
} from '../hal/index.js';
import { type FirstStageSettings, outerScaleM, weatherSettings } from '../optics/index.js';
import { MAX_PUPIL_PIXELS } from './maps.js';

export const mirrorShiftPitches = z.tuple([z.number().min(-2).max(2), z.number().min(-2).max(2)]);

const sky = weatherSettings.extend({
  outerScaleM: outerScaleM.default(25).describe('Outer scale of the turbulence.'),
  magnitude: z.number().min(-5).max(20).default(4).describe('Magnitude of the guide star.'),
});

/** Those that arise on the thread that holds the bench, as a real driver's do. */
export const DRIVER_FAULTS = ['camera-hangs', 'mirror-hangs', 'mirror-refuses'] as const;

export const sensorSettings = z.strictObject({
  kind: z
    .enum(['pyramid', 'zernike', 'shack-hartmann', 'ideal'])
    .default('pyramid')
    .describe('`ideal` reads the true residual, as a ceiling for experiments; the server refuses it.'),
  wavelengthNm: wavelengthNm
    .default(850)
    .describe('Wavelength of the wavefront sensor, unless `bench` gives the lamp or the star its own.'),
  signal: z.enum(['pixels', 'slopes']).default('pixels').describe("What is made of a pyramid's frame."),
  modulation: z.number().min(0).max(32).default(0).describe("Radius of the pyramid's modulation, in λ/D."),
  modulationPoints: z
    .int()
    .min(0)
    .max(512)
    .default(0)
    .describe('Points on that circle. 0 chooses 32 for every 3 λ/D of radius.'),
  padding: z.number().min(2).max(16).default(4).describe('Samples per λ/D in the focal plane of the pyramid.'),
  separation: z.number().min(0).max(8).default(2).describe('Distance between neighbouring pupil images, in diameters.'),
  binning: z
    .int()
    .min(1)
    .max(64)
    .default(4)
    .describe('Pupil pixels across one pixel of a pyramid, or across one lenslet.'),
  zernikeBinning: z.int().min(1).max(64).default(2).describe('Pupil pixels across one pixel of a Zernike sensor.'),
  zernikeDot: z.number().min(0.2).max(6).default(1.06).describe('Diameter of its quarter-wave dot, in λ/D.'),
  spotPixels: z
    .int()
    .min(2)
    .max(128)
    .default(8)
    .describe('Pixels across the field of a lenslet, each half a λ/d wide.'),
  marginPixels: z.int().min(0).max(64).default(1).describe('Detector pixels read out around each pupil image.'),
  frameShape: frameShape.default([]).describe("[height, width] of a pyramid's camera, for `pupils`."),
  pupils: z
    .array(pupilImage)
    .max(4)
    .default([])
    .describe(
      'Its four images in that frame, by row and then by column, each with `y`, `x` and `diameter` in any fractions of a pixel. They replace `binning` and `marginPixels`. If they are closer than `separation`, the camera reads out four windows.',
    ),
  zeroPoint: z.number().min(1).max(1e13).default(2.55e9).describe('Photons detected per m² and second at magnitude 0.'),
  photonNoise: z.boolean().default(true).describe('Whether photon counts are drawn from a Poisson distribution.'),
  biasElectrons: z.number().min(0).max(100_000).default(0).describe('Level of a dark pixel.'),
  readNoiseElectrons: z.number().min(0).max(1000).default(0).describe('Read noise, rms per pixel.'),
  darkElectronsPerS: z.number().min(0).max(1e9).default(0).describe('Dark current and sky background, per pixel.'),
  saturationElectrons: z
    .number()
    .min(0)
    .max(1e12)
    .default(0)
    .describe('The most that a pixel can read above its bias. 0 means no limit.'),
  countsPerElectron: z.number().min(0.001).max(1000).default(1).describe("The camera's gain."),
  flatFieldScatter: z.number().min(0).max(0.3).default(0).describe("Rms of the pixels' relative sensitivity."),
  wholeCounts: z.boolean().default(false).describe('Whether counts are rounded, and never negative.'),
});

export const ERROR_PATHS = ['telescope', 'sensor', 'science'] as const;
const HIGHEST_NOLL = 231;
const nollNm = z
  .array(z.number().min(-10_000).max(10_000))
  .max(HIGHEST_NOLL - 1)
  .default([]);
const mapFile = z.string().default('').describe('An image file in nm that is added to it.');

const errors = z.strictObject({
  telescopeNm: nollNm.describe("The rms of Noll's modes from tip on, in all light from the sky."),
  telescopeFile: mapFile,
  sensorNm: nollNm.describe('The same, in the path to the wavefront sensor alone.'),
  sensorFile: mapFile,
  scienceNm: nollNm.describe('The same, in the path to the science camera alone.'),
  scienceFile: mapFile,
});

const gridIndex = z
  .int()
  .min(0)
  .max(MOST_ACTUATORS_ACROSS - 1);

const vibration = z.strictObject({
  frequencyHz: z.number().positive().max(10_000),
  rmsNm: z.number().min(0).max(10_000),
  noll: z.int().min(2).max(HIGHEST_NOLL).default(2),
  widthHz: z.number().min(0).max(10_000).default(0),
});

const lamp = z.strictObject({
  obstruction: z
    .number()
    .min(0)
    .max(0.6)
    .optional()
    .describe(
      "Gives the lamp a pupil of its own, with this obstruction and no arms. Without it, it has the telescope's.",
    ),
  magnitude: z.number().min(-10).max(20).optional().describe('Fixes its brightness, whatever is asked of it.'),
});

const science = z.strictObject({
  wavelengthNm: wavelengthNm.default(1650).describe('Wavelength of the science camera and of every Strehl ratio.'),
});

export const simulatorSettings = z
  .strictObject({
    engine: engineSettings,
    pupilPixels: z.int().min(16).max(MAX_PUPIL_PIXELS).default(64).describe('Samples across the pupil.'),
    spiderWidth: z
      .number()
      .min(0)
      .max(0.1)
      .default(0)
      .describe("Width of four arms laid out as the VLT's, in diameters. Its own are 0.005."),
    smoothRim: z.boolean().default(false).describe('Whether samples on the edge of an annulus are partly lit.'),
    pupilFile: z
      .string()
      .default('')
      .describe('An image file of the transmission in amplitude, in place of the annulus and its arms.'),
    mirrorShiftPitches: mirrorShiftPitches.default([0, 0]).describe('Misregistration of the mirror, as [y, x].'),
    mirrorRotationDeg: z
      .number()
      .min(-180)
      .max(180)
      .default(0)
      .describe('Its turn about its centre, from +x towards +y.'),
    mirrorScale: z.number().min(0.5).max(2).default(1).describe('Its magnification.'),
    mirrorFlipped: z.boolean().default(false).describe('Whether it is mirrored in x, before that turn.'),
    flexurePitches: mirrorShiftPitches.default([0, 0]).describe('Its further shift on the sky.'),
    influence: z
      .array(z.strictObject({ coupling: z.number().min(1e-6).max(0.9), weight: z.number().min(-100).max(100) }))
      .max(8)
      .default([])
      .describe(
        'Its influence function as a sum of Gaussians, each with `coupling` and `weight`, in place of `mirror.coupling`.',
      ),
    influenceFile: z
      .string()
      .default('')
      .describe('An image file of a measured one, in place of both. Its card PITCH gives the pixels in a pitch.'),
    actuatorGains: z
      .array(z.number().min(-10).max(10))
      .max(MOST_CELLS)
      .default([])
      .describe('The response of each cell of the grid, row by row, over `mirror.unitNm`.'),
    gainScatter: z.number().min(0).max(0.3).default(0).describe('Rms of a random factor on each of those.'),
    quadraticPerUm: z.number().min(-0.2).max(0.2).default(0).describe('An actuator sent h µm moves h + this × h².'),
    deadActuators: z
      .array(z.tuple([gridIndex, gridIndex]))
      .default([])
      .describe('Actuators that do not move, each as [y, x].'),
    extraDelayFrames: z
      .number()
      .min(0)
      .max(8)
      .default(0)
      .describe('Delay that `bench.delayFrames` does not know of. A fraction blends two commands.'),
    vibrations: z
      .array(vibration)
      .max(16)
      .default([])
      .describe(
        "The telescope's lines, each with `frequencyHz` and `rmsNm`, and optionally its `noll` mode (2) and full `widthHz` (0).",
      ),
    vibrationFile: z
      .string()
      .default('')
      .describe('A file of recorded tip and tilt in nm rms, one pair for each frame, that is added to them.'),
    fault: z
      .enum(['none', 'camera-stops', 'camera-freezes', 'no-light', 'nan-pixel', 'mirror-stuck', ...DRIVER_FAULTS])
      .default('none')
      .describe('A fault to rehearse.'),
    lamp: lamp.prefault({}),
    sky: sky.prefault({}),
    errors: errors.prefault({}),
    sensor: sensorSettings.prefault({}),
    science: science.prefault({}),
  })
  .prefault({});

export type SimulatorSettings = z.infer<typeof simulatorSettings>;
export type SensorSettings = z.infer<typeof sensorSettings>;
export type ErrorPath = (typeof ERROR_PATHS)[number];

/** Everything that defines one simulated bench. */
export interface SimulatedBenchSettings {
  seed: number;
  bench: BenchSettings;
  mirror: MirrorSettings;
  simulator: SimulatorSettings;
  firstStage: FirstStageSettings;
  calibration: { modes: number; cutOff: number };
}
