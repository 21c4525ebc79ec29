// What is known of a bench. The measuring is a procedure in `runtime/`.
import type { BenchDescription } from '../hal/index.js';
import { firstModes, type ModalBasis } from '../optics/index.js';

/** `dark` has the shape of a frame, and the other arrays that of its signal. Values that are not valid are zero. */
export interface SensorCalibration {
  dark: Float32Array;
  /** The rms, over dark frames, of the light inside the pupil images. */
  darkNoise: number;
  validPixels: Float32Array;
  reference: Float32Array;
  /** [controlled modes, signal]: from a signal to the modal coefficients that caused it. */
  reconstructor: Float32Array;
}

/** The parts of a calibration, stored and applied together. One that is still being put together lacks some. */
export interface Bundle extends Partial<SensorCalibration> {
  flat: Float32Array;
  /** 1 for each actuator that works. */
  driven: Uint8Array;
  /** From an exposure to the middle of the response to its command, and to the end of that response. */
  delayFrames?: number;
  settleFrames?: number;
  basisKind?: 'kl' | 'zernike' | 'imported';
  modes?: ModalBasis;
  /** [modes, signal]: the signal of one command unit of each mode. */
  interaction?: Float32Array;
  /** The lowest so many modes are reconstructed and corrected. */
  controlledModes?: number;
  conditionNumber?: number;
}

/** A bundle that is whole enough to close a loop with. */
export interface Calibration {
  id: string;
  bundle: Bundle;
  /** The controlled modes. */
  basis: ModalBasis;
  /** Absent when the camera delivers reconstructed frames. */
  sensor?: SensorCalibration;
}

export function calibrationOf(id: string, bundle: Bundle, needsSensor: boolean): Calibration | undefined {
  const { modes, controlledModes, dark, darkNoise = 0, validPixels, reference, reconstructor } = bundle;
  if (!modes || !controlledModes) return undefined;
  const calibration = { id, bundle, basis: firstModes(modes, controlledModes) };
  if (!needsSensor) return calibration;
  return (
    dark &&
    validPixels &&
    reference &&
    reconstructor && { ...calibration, sensor: { dark, darkNoise, validPixels, reference, reconstructor } }
  );
}

/** To a tenth of a frame, which is about as well as it is known. */
export function measuredDelay(bundle: Bundle | undefined, bench: BenchDescription): number {
  return Number((bundle?.delayFrames ?? bench.delayFrames).toFixed(1));
}
