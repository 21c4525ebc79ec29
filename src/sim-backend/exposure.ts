// One exposure as tensor programs: sky, telescope and mirror, seen by the sensor and by the science camera.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Engine, type Program } from '../compute/index.js';
import { karhunenLoeveBasis, type Turbulence } from '../optics/index.js';
import { describeSimulatedBench } from './description.js';
import { type Field, pupilField } from './field.js';
import { type ExposureInput, LightPath } from './light-path.js';
import { behindCoronagraph, focalImage, scienceImagePixels, strehlRatio } from './science.js';
import type { SimulatedBenchSettings } from './settings.js';
import { trueResidual } from './true-residual.js';

export interface ExposurePrograms {
  sense: Program<ExposureInput, 'pixels' | 'strehl'>;
  /** `images` is [kinds, side, side], in the order of `scienceImageNames`. */
  image: Program<ExposureInput, 'images'>;
}

export async function exposurePrograms(
  settings: SimulatedBenchSettings,
  turbulence: Turbulence,
  isOnSky: boolean,
  engine: Engine,
): Promise<ExposurePrograms> {
  const { sensor, science } = settings.simulator;
  const { geometry, unitNm } = describeSimulatedBench(settings).mirror;
  const across = geometry.actuatorsAcross;
  const light = new LightPath(settings, turbulence, isOnSky);
  const { pupil } = light;
  const idealSensor =
    sensor.kind === 'ideal'
      ? await trueResidual(light, karhunenLoeveBasis(geometry, settings.calibration.modes), unitNm, engine)
      : undefined;
  const scienceField = (commonNm: tf.Tensor): Field =>
    pupilField(light.along('science', commonNm), pupil, science.wavelengthNm);

  function scienceImages(commonNm: tf.Tensor): tf.Tensor[] {
    const field = scienceField(commonNm);
    return [field, behindCoronagraph(field, pupil)].map((part) => focalImage(part, pupil, scienceImagePixels(across)));
  }

  /** What a mirror with no delay and a perfect sensor would leave. */
  const fittingError = (pathNm: tf.Tensor): tf.Tensor[] =>
    idealSensor ? [tf.add(pathNm, light.mirror(tf.reshape(idealSensor(pathNm), [across, across])))] : [];

  return {
    sense: defineProgram(light.shapes, (inputs) => {
      const pathNm = light.common(inputs);
      return {
        pixels: idealSensor?.(light.along('sensor', pathNm)) ?? light.sensorFrame(pathNm),
        strehl: strehlRatio(scienceField(pathNm), pupil),
      };
    }),
    image: defineProgram(light.shapes, (inputs) => {
      const pathNm = light.common(inputs);
      return { images: tf.concat([pathNm, ...fittingError(pathNm)].flatMap(scienceImages)) };
    }),
  };
}
