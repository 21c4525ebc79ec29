// Noise-free frames for given wavefronts, by the simulator's own optics. Optics that cannot work are refused with a `ValidationError`.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Program } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { signalProcessing } from '../hal/index.js';
import { amplitudeOf, binned, type Field, type Pupil, pupilField } from './field.js';
import { opticsProblem } from './problems.js';
import { focalImage, SAMPLES_PER_LAMBDA_OVER_D } from './science.js';
import { SENSORS } from './sensors/kinds.js';
import type { SensorOptics } from './sensors/sensor.js';
import { geometricSlopes, SPOT_SAMPLING } from './sensors/shack-hartmann.js';
import { sensorSettings } from './settings.js';

const PSF_PIXELS = 64;
const PSF_WAVELENGTH_NM = 1650;
const DEFAULT_BINNING = { pyramid: 4, zernike: 1, 'shack-hartmann': 8, psf: 1 };

export interface RenderOptions extends Partial<
  Pick<SensorOptics, 'padding' | 'separation' | 'modulation' | 'modulationPoints' | 'binning' | 'wavelengthNm'>
> {
  sensor: keyof typeof DEFAULT_BINNING;
  diameterM: number;
  geometric?: boolean;
}

function opticsOf({ sensor, ...given }: RenderOptions, { pixels }: Pupil): SensorOptics {
  const binning = given.binning ?? DEFAULT_BINNING[sensor];
  const { data, error } = sensorSettings.strip().safeParse({ ...given, binning }, { reportInput: true });
  if (error) {
    const [{ path, input, message }] = error.issues;
    throw new ValidationError(`simulator.sensor.${String(path[0])} is ${String(input)}: ${message}`);
  }
  // A pyramid's whole plane and a lenslet's whole field are read out.
  const readOut = { marginPixels: sensor === 'pyramid' ? Infinity : 0, spotPixels: SPOT_SAMPLING * binning };
  const optics = { ...data, ...readOut, zernikeBinning: binning, pupilPixels: pixels };
  const problem = sensor !== 'psf' && opticsProblem(SENSORS[sensor], optics);
  if (problem) throw new ValidationError(problem);
  const least = PSF_PIXELS / SAMPLES_PER_LAMBDA_OVER_D;
  if (sensor === 'psf' && pixels < least)
    throw new ValidationError(`a pupil of ${pixels} pixels would repeat the star within the image; it needs ${least}`);
  return optics;
}

/** It gives `frame` and, for lenslets, `valid`: 1 for those that are at least half lit. */
export function renderProgram(options: RenderOptions, pupil: Pupil): Program<'pathNm'> {
  const { sensor, diameterM } = options;
  const optics = opticsOf(options, pupil);
  const { binning, wavelengthNm } = optics;
  const lenslets = pupil.pixels / binning;

  function microradians(pathNm: tf.Tensor, field: Field): tf.Tensor {
    if (options.geometric) return tf.mul(geometricSlopes(pathNm, pupil, binning), pupil.pixels / diameterM / 1000);
    const { describe, intensity } = SENSORS['shack-hartmann'];
    const centroids = signalProcessing(describe(optics)).read(intensity(field, optics)).signal;
    return tf.mul(centroids, (wavelengthNm * lenslets) / diameterM / SPOT_SAMPLING / 1000);
  }

  return defineProgram({ pathNm: [pupil.pixels, pupil.pixels] }, ({ pathNm }): Record<string, tf.Tensor> => {
    if (sensor === 'psf')
      return {
        frame: focalImage(pupilField(pathNm, pupil, options.wavelengthNm ?? PSF_WAVELENGTH_NM), pupil, PSF_PIXELS),
      };
    const field = pupilField(pathNm, pupil, wavelengthNm);
    if (sensor !== 'shack-hartmann')
      return { frame: tf.div(SENSORS[sensor].intensity(field, optics), sensor === 'pyramid' ? pupil.flux : 1) };
    const valid = tf.cast(tf.greaterEqual(binned(amplitudeOf(pupil), binning), binning ** 2 / 2), 'float32');
    return { frame: tf.mul(tf.reshape(microradians(pathNm, field), [2, lenslets, lenslets]), valid), valid };
  });
}
