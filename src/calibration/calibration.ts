// What is known of a bench. The measuring is in `procedures/calibrate.ts`.
import { mean } from '../compute/index.js';
import type { BenchDescription, CameraDescription, PupilImage } from '../hal/index.js';
import { firstModes, type Geometry, type ModalBasis, onMirror } from '../optics/index.js';
import type { Grade } from './grade.js';
import type { MeasuredRegistration } from './mirror-registration.js';
import type { OpticalModel } from './optical-model.js';

// Gains that scatter less than this are mostly the fit's own noise.
const LEAST_GAIN_SCATTER = 0.025;

export const CHECKED_PARTS = ['matrix', 'dark', 'reference'] as const;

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
  /** Of one dark pixel, in counts rms. */
  readNoise?: number;
  /** Those that were found, on a bench whose settings give none. */
  pupils?: PupilImage[];
  /** The lamp's light behind the telescope's obstruction, over that around it. */
  lampFill?: number;
  registration?: MeasuredRegistration;
  /** The share of the frames' variance that a fit of the optics left. Only a good one gives a `model`. */
  unexplained?: number;
  model?: OpticalModel;
  /** The changes of the reference since that fit, added up, over its size. */
  referenceDrift?: number;
  basisKind?: 'kl' | 'zernike' | 'imported';
  modes?: ModalBasis;
  /** [modes, signal]: the signal of one command unit of each mode. */
  interaction?: Float32Array;
  /** The lowest so many modes are reconstructed and corrected. */
  controlledModes?: number;
  conditionNumber?: number;
  /** [modes, signal]: as `reconstructor`, for the star and by the twin. Only learned reconstructors read by it. */
  skyReconstructor?: Float32Array;
  /** Then a new reference keeps `validPixels`. */
  isMaskImported?: boolean;
  /** Imported parts that nothing measured on this bench has vouched for yet. */
  unchecked?: (typeof CHECKED_PARTS)[number][];
  grade?: Grade;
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

export const calibratedCamera = (
  camera: CameraDescription,
  bundle: Pick<Bundle, 'pupils'> | undefined,
): CameraDescription => (camera.pupils.length === 0 && bundle?.pupils ? { ...camera, pupils: bundle.pupils } : camera);

export const calibratedBench = (
  bench: BenchDescription,
  bundle: Pick<Bundle, 'pupils'> | undefined,
): BenchDescription => ({
  ...bench,
  camera: calibratedCamera(bench.camera, bundle),
});

export function gainScatter({ driven, model }: Bundle): number | undefined {
  return model && Math.sqrt(mean(model.gains.filter((_, cell) => driven[cell]).map((gain) => (gain - 1) ** 2)));
}

/** What modes are built on. It is rounded, so that the noise of a measurement does not give other modes each time. */
export function measuredGeometry(bundle: Bundle, { mirror }: BenchDescription): Geometry {
  const { driven, registration, model } = bundle;
  const rounded = (value: number, step: number): number => step * Math.round(value / step);
  const [y, x] = registration ? onMirror(registration, [0, 0]).map((pitches) => rounded(pitches, 0.2)) : [0, 0];
  return {
    ...mirror.geometry,
    actuatorMap: driven,
    pupil: { centre: [y, x], size: 1 + rounded(1 / (registration?.scale ?? 1) - 1, 0.04) },
    gains: (gainScatter(bundle) ?? 0) > LEAST_GAIN_SCATTER ? model?.gains : undefined,
  };
}
