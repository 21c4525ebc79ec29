import { z } from 'zod';
import { engineSettings } from '../compute/index.js';
import type { BenchSettings, MirrorSettings } from '../hal/index.js';
import { outerScaleM, weatherSettings } from '../optics/index.js';

const wavelengthNm = z.number().min(300).max(15_000);

export const mirrorShiftPitches = z.tuple([z.number().min(-2).max(2), z.number().min(-2).max(2)]);

const sky = weatherSettings.extend({
  outerScaleM: outerScaleM.default(25).describe('Outer scale of the turbulence.'),
  magnitude: z.number().min(-5).max(20).default(4).describe('Magnitude of the guide star.'),
});

const sensor = z.strictObject({
  kind: z
    .enum(['pyramid', 'ideal'])
    .default('pyramid')
    .describe('`ideal` reads the true residual, as a ceiling for experiments; the server refuses it.'),
  wavelengthNm: wavelengthNm.default(850).describe('Wavelength of the wavefront sensor.'),
  padding: z.int().min(2).max(16).default(4).describe('Samples per λ/D in the focal plane of the pyramid.'),
  separation: z.number().min(1).max(8).default(2).describe('Distance between neighbouring pupil images, in diameters.'),
  binning: z.int().min(1).max(64).default(4).describe('Pupil pixels across one detector pixel.'),
  marginPixels: z.int().min(0).max(64).default(1).describe('Detector pixels read out around each pupil image.'),
  zeroPoint: z.number().positive().default(2.55e9).describe('Photons detected per m² and second at magnitude 0.'),
  photonNoise: z.boolean().default(true).describe('Whether photon counts are drawn from a Poisson distribution.'),
  biasElectrons: z.number().min(0).max(100_000).default(0).describe('Level of a dark pixel.'),
  readNoiseElectrons: z.number().min(0).max(1000).default(0).describe('Read noise, rms per pixel.'),
});

const science = z.strictObject({
  wavelengthNm: wavelengthNm.default(1650).describe('Wavelength of the science camera and of every Strehl ratio.'),
});

export const simulatorSettings = z
  .strictObject({
    engine: engineSettings,
    pupilPixels: z.int().min(16).max(640).default(64).describe('Samples across the pupil.'),
    mirrorShiftPitches: mirrorShiftPitches.default([0, 0]).describe('Misregistration of the mirror, as [y, x].'),
    deadActuators: z
      .array(z.tuple([z.int().min(0), z.int().min(0)]))
      .default([])
      .describe('Actuators that do not move, each as [y, x].'),
    extraDelayFrames: z.int().min(0).max(8).default(0).describe('Delay that `bench.delayFrames` does not know of.'),
    fault: z
      .enum(['none', 'camera-stops', 'camera-freezes', 'no-light', 'nan-pixel', 'mirror-stuck'])
      .default('none')
      .describe('A fault to rehearse.'),
    sky: sky.prefault({}),
    sensor: sensor.prefault({}),
    science: science.prefault({}),
  })
  .prefault({});

export type SimulatorSettings = z.infer<typeof simulatorSettings>;
export type Sky = z.infer<typeof sky>;

/** Everything that defines one simulated bench. */
export interface SimulatedBenchSettings {
  seed: number;
  bench: BenchSettings;
  mirror: MirrorSettings;
  simulator: SimulatorSettings;
  calibration: { modes: number };
}
