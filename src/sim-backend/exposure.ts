// One exposure as a tensor program: sky plus mirror, seen by the sensor and by the science camera.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Program, type Shape, toFloat32 } from '../compute/index.js';
import {
  annularPupil,
  type AtmosphereInput,
  atmosphericPath,
  influenceProfiles,
  karhunenLoeveBasis,
  Modes,
} from '../optics/index.js';
import { describeSimulatedBench, pyramidGeometry } from './description.js';
import { pupilField } from './field.js';
import { pyramidIntensity } from './pyramid.js';
import { strehlRatio } from './science.js';
import type { SimulatedBenchSettings } from './settings.js';

export type ExposureInput = AtmosphereInput | 'command';
export type ExposureOutput = 'pixels' | 'strehl';

export function exposureProgram(
  settings: SimulatedBenchSettings,
  atmosphereShapes: Record<AtmosphereInput, Shape>,
): Program<ExposureInput, ExposureOutput> {
  const { pupilPixels, sensor, science } = settings.simulator;
  const { geometry, unitNm, strokeMin, strokeMax } = describeSimulatedBench(settings).mirror;
  const across = geometry.actuatorsAcross;
  const lit = annularPupil(pupilPixels, geometry.obstruction);
  const litPixels = lit.reduce((sum, value) => sum + value);

  function mirrorPath(command: tf.Tensor): tf.Tensor {
    const nmPerUnit = tf.tensor(
      Float32Array.from(geometry.actuatorMap, (present) => present * unitNm),
      [across, across],
    );
    const heights = tf.mul(tf.clipByValue(command, strokeMin, strokeMax), nmPerUnit);
    const profiles = tf.tensor(toFloat32(influenceProfiles(geometry, pupilPixels)), [pupilPixels, across]);
    return tf.matMul(profiles, tf.matMul(heights, profiles, false, true));
  }

  function sense(pathNm: tf.Tensor, pupil: tf.Tensor): tf.Tensor {
    if (sensor.kind === 'ideal') {
      return tf.div(new Modes(karhunenLoeveBasis(geometry, settings.calibration.modes)).fit(pathNm, geometry), -unitNm);
    }
    const field = pupilField(pathNm, pupil, sensor.wavelengthNm);
    return tf.div(pyramidIntensity(field, pyramidGeometry(settings.simulator)), litPixels);
  }

  return defineProgram({ ...atmosphereShapes, command: [across, across] }, (inputs) => {
    const pupil = tf.tensor(lit, [pupilPixels, pupilPixels]);
    const pathNm = tf.add(atmosphericPath(inputs), mirrorPath(inputs.command));
    return {
      pixels: sense(pathNm, pupil),
      strehl: strehlRatio(pupilField(pathNm, pupil, science.wavelengthNm), litPixels),
    };
  });
}
