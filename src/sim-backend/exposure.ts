// One exposure as tensor programs: sky plus mirror, seen by the sensor and by the science camera.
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
import { behindCoronagraph, focalImage, scienceImagePixels, strehlRatio } from './science.js';
import type { SimulatedBenchSettings } from './settings.js';

/** The profiles are the mirror's influence functions along y and x, which move when the mirror does. */
export type ExposureInput = AtmosphereInput | 'command' | 'profilesY' | 'profilesX';

export interface ExposurePrograms {
  sense: Program<ExposureInput, 'pixels' | 'strehl'>;
  /** `images` is [kinds, side, side], in the order of `scienceImageNames`. */
  image: Program<ExposureInput, 'images'>;
}

export function exposurePrograms(
  settings: SimulatedBenchSettings,
  atmosphereShapes: Record<AtmosphereInput, Shape>,
): ExposurePrograms {
  const { pupilPixels, sensor, science } = settings.simulator;
  const { geometry, unitNm, strokeMin, strokeMax } = describeSimulatedBench(settings).mirror;
  const across = geometry.actuatorsAcross;
  const dead = settings.simulator.deadActuators.map(([y, x]) => y * across + x);
  const lit = annularPupil(pupilPixels, geometry.obstruction);
  const litPixels = lit.reduce((sum, value) => sum + value);
  const idealBasis = sensor.kind === 'ideal' ? karhunenLoeveBasis(geometry, settings.calibration.modes) : undefined;
  const profileShape = [pupilPixels, across];
  const shapes = { ...atmosphereShapes, command: [across, across], profilesY: profileShape, profilesX: profileShape };

  const pupil = (): tf.Tensor => tf.tensor(lit, [pupilPixels, pupilPixels]);
  const surface = (heights: tf.Tensor, alongY: tf.Tensor, alongX: tf.Tensor): tf.Tensor =>
    tf.matMul(alongY, tf.matMul(heights, alongX, false, true));

  function residualNm(inputs: Record<ExposureInput, tf.Tensor>): tf.Tensor {
    const nmPerUnit = tf.tensor(
      Float32Array.from(geometry.actuatorMap, (present, cell) => (dead.includes(cell) ? 0 : present * unitNm)),
      [across, across],
    );
    const heights = tf.mul(tf.clipByValue(inputs.command, strokeMin, strokeMax), nmPerUnit);
    return tf.add(atmosphericPath(inputs), surface(heights, inputs.profilesY, inputs.profilesX));
  }

  function sensorFrame(pathNm: tf.Tensor): tf.Tensor {
    if (idealBasis) return tf.div(new Modes(idealBasis).fit(pathNm, geometry), -unitNm);
    const field = pupilField(pathNm, pupil(), sensor.wavelengthNm);
    return tf.div(pyramidIntensity(field, pyramidGeometry(settings.simulator)), litPixels);
  }

  function scienceImages(pathNm: tf.Tensor): tf.Tensor[] {
    const field = pupilField(pathNm, pupil(), science.wavelengthNm);
    return [field, behindCoronagraph(field, pupil(), litPixels)].map((part) =>
      focalImage(part, litPixels, scienceImagePixels(across)),
    );
  }

  /** What a mirror with no delay and a perfect sensor would leave. */
  function fittingError(pathNm: tf.Tensor): tf.Tensor[] {
    if (!idealBasis) return [];
    const profiles = tf.tensor(toFloat32(influenceProfiles(geometry, pupilPixels)), profileShape);
    const heights = tf.reshape(new Modes(idealBasis).fit(pathNm, geometry), [across, across]);
    return [tf.sub(pathNm, surface(heights, profiles, profiles))];
  }

  return {
    sense: defineProgram(shapes, (inputs) => {
      const pathNm = residualNm(inputs);
      return {
        pixels: sensorFrame(pathNm),
        strehl: strehlRatio(pupilField(pathNm, pupil(), science.wavelengthNm), litPixels),
      };
    }),
    image: defineProgram(shapes, (inputs) => {
      const pathNm = residualNm(inputs);
      return { images: tf.concat([pathNm, ...fittingError(pathNm)].flatMap(scienceImages)) };
    }),
  };
}
