// What every simulated wavefront sensor is: optics from the pupil's field to light on a detector.
import type * as tf from '@tensorflow/tfjs';
import type { CameraDescription } from '../../hal/index.js';
import type { Field } from '../field.js';
import type { SensorSettings } from '../settings.js';

export interface SensorOptics extends SensorSettings {
  pupilPixels: number;
}

export interface Sensor {
  /** Why these optics cannot work, if they cannot. The other methods assume that they can. */
  problem: (optics: SensorOptics) => string | undefined;
  describe: (optics: SensorOptics) => CameraDescription;
  /** Roughly the most float32 values that `intensity` needs at a time. */
  workspace: (optics: SensorOptics) => number;
  /** In units of the flux of one fully lit pupil pixel. */
  intensity: (field: Field, optics: SensorOptics) => tf.Tensor;
}

export function binningProblem(optics: SensorOptics, key: 'binning' | 'zernikeBinning'): string | undefined {
  return optics.pupilPixels % optics[key] === 0
    ? undefined
    : `simulator.pupilPixels ${optics.pupilPixels} is not a multiple of simulator.sensor.${key} ${optics[key]}`;
}

/** One pupil of this many pixels across, in the middle of a square frame. */
export function onePupil(side: number, diameter: number): Omit<CameraDescription, 'signal'> {
  return { delivers: 'pixels', shape: [side, side], pupils: [{ y: (side - 1) / 2, x: (side - 1) / 2, diameter }] };
}
