// The way of the star's or the lamp's light through a simulated bench, as parts of tensor programs.
import * as tf from '@tensorflow/tfjs';
import { joinRows, type Shape } from '../compute/index.js';
import type { Turbulence, TurbulenceInput } from '../optics/index.js';
import { describeSimulatedBench, sensorOptics } from './description.js';
import { eachPart, type Pupil, pupilField } from './field.js';
import { mirrorPath, registrationOf } from './mirror.js';
import { SENSORS } from './sensors/kinds.js';
import type { ErrorPath, SimulatedBenchSettings } from './settings.js';
import { lampPupil, nollModes, staticError, telescopePupil } from './telescope.js';
import { vibratingModes } from './vibrations.js';

/** `telescope` is 1 on the sky, then the height of each vibration. */
export type ExposureInput = TurbulenceInput | 'command' | 'telescope';

/** A band is its two ends and its middle. */
function coloursNm(settings: SimulatedBenchSettings, isOnSky: boolean): number[] {
  const { lampWavelengthNm, skyBandNm } = describeSimulatedBench(settings);
  const [shortest, longest] = skyBandNm!;
  return isOnSky ? [...new Set([shortest, (shortest + longest) / 2, longest])] : [lampWavelengthNm!];
}

/** What the programs hold as constants, and that the light or a live setting may change. */
export function opticsKey(settings: SimulatedBenchSettings, isOnSky: boolean): string {
  const { simulator } = settings;
  const { deadActuators, errors, sensor, lamp } = simulator;
  const light = [coloursNm(settings, isOnSky), isOnSky ? undefined : lamp.obstruction];
  const mirror = [registrationOf(simulator, isOnSky), deadActuators];
  return JSON.stringify([light, mirror, errors, vibratingModes(simulator), sensor.modulation, sensor.modulationPoints]);
}

export class LightPath {
  readonly shapes: Record<ExposureInput, Shape>;
  readonly pupil: Pupil;
  private readonly errors: Record<ErrorPath, Float32Array | undefined>;
  private readonly vibrating: Float32Array[];

  constructor(
    private readonly settings: SimulatedBenchSettings,
    private readonly turbulence: Turbulence,
    private readonly isOnSky: boolean,
  ) {
    const [across, nolls] = [settings.mirror.actuatorsAcross, vibratingModes(settings.simulator)];
    this.shapes = { ...turbulence.shapes, command: [across, across], telescope: [1, 1 + nolls.length] };
    this.pupil = (isOnSky ? telescopePupil : lampPupil)(settings);
    const [telescope, sensor, science] = [
      staticError(settings, 'telescope', telescopePupil(settings)),
      staticError(settings, 'sensor', this.pupil),
      staticError(settings, 'science', this.pupil),
    ];
    this.errors = { telescope, sensor, science };
    const modes = nollModes(telescopePupil(settings), Math.max(0, ...nolls));
    this.vibrating = nolls.map((noll) => modes[noll - 2]);
  }

  mirror(command: tf.Tensor): tf.Tensor {
    const { settings, isOnSky } = this;
    const { mirror } = describeSimulatedBench(settings);
    return mirrorPath(command, mirror, settings.simulator, registrationOf(settings.simulator, isOnSky));
  }

  /** The wavefront in nm that the sensor and the science camera share. */
  common(inputs: Record<ExposureInput, tf.Tensor>): tf.Tensor {
    const { pixels } = this.pupil;
    const path = tf.add(this.turbulence.path(inputs), this.mirror(inputs.command));
    if (!this.errors.telescope && this.vibrating.length === 0) return path;
    const maps = [this.errors.telescope ?? new Float32Array(pixels ** 2), ...this.vibrating];
    const shaken = tf.matMul(inputs.telescope, tf.tensor(joinRows(maps), [maps.length, pixels ** 2]));
    return tf.add(path, tf.reshape(shaken, path.shape));
  }

  along(path: ErrorPath, commonNm: tf.Tensor): tf.Tensor {
    const error = this.errors[path];
    return error ? tf.add(commonNm, tf.tensor(error, commonNm.shape)) : commonNm;
  }

  /** In shares of the light that enters the pupil. `shadow` is a further transmission. */
  sensorFrame(commonNm: tf.Tensor, shadow?: tf.Tensor): tf.Tensor {
    const { pupil, settings } = this;
    const [pathNm, colours] = [this.along('sensor', commonNm), coloursNm(settings, this.isOnSky)];
    const { intensity } = SENSORS[settings.simulator.sensor.kind as keyof typeof SENSORS];
    const frames = colours.map((wavelengthNm) => {
      const field = pupilField(pathNm, pupil, wavelengthNm);
      return intensity(
        shadow ? eachPart(field, (part) => tf.mul(part, shadow)) : field,
        sensorOptics(settings.simulator),
      );
    });
    return tf.div(
      frames.reduce((sum, frame) => tf.add(sum, frame)),
      pupil.flux * colours.length,
    );
  }
}
