// One exposure as tensor programs: sky, telescope and mirror, seen by the sensor and by the science camera.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, joinRows, type Program, type Shape } from '../compute/index.js';
import { describeMirror } from '../hal/index.js';
import { karhunenLoeveBasis, Modes, nominalSurface, type Turbulence, type TurbulenceInput } from '../optics/index.js';
import { sensorOptics } from './description.js';
import { pupilField } from './field.js';
import { mirrorPath } from './mirror.js';
import { behindCoronagraph, focalImage, scienceImagePixels, strehlRatio } from './science.js';
import { SENSORS } from './sensors/kinds.js';
import type { ErrorPath, SimulatedBenchSettings } from './settings.js';
import { nollModes, staticError, telescopePupil } from './telescope.js';

/** `telescope` is 1 on the sky, then the height of each vibration. */
export type ExposureInput = TurbulenceInput | 'command' | 'telescope';

export interface ExposurePrograms {
  sense: Program<ExposureInput, 'pixels' | 'strehl'>;
  /** `images` is [kinds, side, side], in the order of `scienceImageNames`. */
  image: Program<ExposureInput, 'images'>;
}

/** The settings that the programs hold as constants, and that may change while the bench runs. */
export function opticsKey({ simulator }: SimulatedBenchSettings): string {
  const { mirrorShiftPitches, mirrorRotationDeg, mirrorScale, deadActuators, errors, vibrations, sensor } = simulator;
  const mirror = [mirrorShiftPitches, mirrorRotationDeg, mirrorScale, deadActuators];
  return JSON.stringify([
    mirror,
    errors,
    vibrations.map(({ noll }) => noll),
    sensor.modulation,
    sensor.modulationPoints,
  ]);
}

export function exposurePrograms(settings: SimulatedBenchSettings, turbulence: Turbulence): ExposurePrograms {
  const { simulator } = settings;
  const { pupilPixels, sensor, science, vibrations } = simulator;
  const mirror = describeMirror(settings.bench, settings.mirror);
  const { geometry } = mirror;
  const across = geometry.actuatorsAcross;
  const pupil = telescopePupil(settings);
  const idealBasis = sensor.kind === 'ideal' ? karhunenLoeveBasis(geometry, settings.calibration.modes) : undefined;
  const shapes: Record<ExposureInput, Shape> = {
    ...turbulence.shapes,
    command: [across, across],
    telescope: [1, 1 + vibrations.length],
  };

  function telescopePath(heights: tf.Tensor): tf.Tensor[] {
    const fixed = staticError(simulator, 'telescope', pupil);
    if (!fixed && vibrations.length === 0) return [];
    const modes = nollModes(pupil, Math.max(0, ...vibrations.map(({ noll }) => noll)));
    const maps = [fixed ?? new Float32Array(pupilPixels ** 2), ...vibrations.map(({ noll }) => modes[noll - 2])];
    return [
      tf.reshape(tf.matMul(heights, tf.tensor(joinRows(maps), [maps.length, pupilPixels ** 2])), [
        pupilPixels,
        pupilPixels,
      ]),
    ];
  }

  function commonPath(inputs: Record<ExposureInput, tf.Tensor>): tf.Tensor {
    const paths = [
      turbulence.path(inputs),
      mirrorPath(inputs.command, mirror, simulator),
      ...telescopePath(inputs.telescope),
    ];
    return paths.reduce((sum, path) => tf.add(sum, path));
  }

  function along(path: ErrorPath, commonNm: tf.Tensor): tf.Tensor {
    const error = staticError(simulator, path, pupil);
    return error ? tf.add(commonNm, tf.tensor(error, commonNm.shape)) : commonNm;
  }

  function sensorFrame(pathNm: tf.Tensor): tf.Tensor {
    if (sensor.kind === 'ideal') return tf.div(new Modes(idealBasis!).fit(pathNm, geometry), -mirror.unitNm);
    const field = pupilField(pathNm, pupil, sensor.wavelengthNm);
    return tf.div(SENSORS[sensor.kind].intensity(field, sensorOptics(simulator)), pupil.flux);
  }

  function scienceImages(commonNm: tf.Tensor): tf.Tensor[] {
    const field = pupilField(along('science', commonNm), pupil, science.wavelengthNm);
    return [field, behindCoronagraph(field, pupil)].map((part) => focalImage(part, pupil, scienceImagePixels(across)));
  }

  /** What a mirror with no delay and a perfect sensor would leave. */
  function fittingError(pathNm: tf.Tensor): tf.Tensor[] {
    if (!idealBasis) return [];
    const heights = tf.reshape(new Modes(idealBasis).fit(pathNm, geometry), [across, across]);
    return [tf.sub(pathNm, nominalSurface(heights, geometry, pupilPixels))];
  }

  return {
    sense: defineProgram(shapes, (inputs) => {
      const pathNm = commonPath(inputs);
      return {
        pixels: sensorFrame(along('sensor', pathNm)),
        strehl: strehlRatio(pupilField(along('science', pathNm), pupil, science.wavelengthNm), pupil),
      };
    }),
    image: defineProgram(shapes, (inputs) => {
      const pathNm = commonPath(inputs);
      return { images: tf.concat([pathNm, ...fittingError(pathNm)].flatMap(scienceImages)) };
    }),
  };
}
