// What a calibration bundle still lacks, and which of its parts a change makes void.
import { mapValues } from '../compute/index.js';
import type { BenchDescription, PupilImage } from '../hal/index.js';
import type { ModalBasis } from '../optics/index.js';
import { type CalibrationStep, models } from '../protocol/index.js';
import type { Bundle } from './calibration.js';

const STILL_PIXELS = 0.25;

/** The parts that come from a fit of the optics. */
export const UNFITTED = {
  model: undefined,
  unexplained: undefined,
  referenceDrift: undefined,
  skyReconstructor: undefined,
};

export function blankBundle({ mirror: { geometry } }: BenchDescription): Bundle {
  return { flat: new Float32Array(geometry.actuatorMap.length), driven: geometry.actuatorMap };
}

/** The steps without which this bundle cannot close a loop. */
export function lackingSteps(bundle: Bundle, { camera }: BenchDescription): CalibrationStep[] {
  const hasPixels = camera.delivers === 'pixels';
  const lacks: Record<CalibrationStep, boolean> = {
    dark: hasPixels && !bundle.dark,
    pupils: hasPixels && camera.pupils.length === 0 && !bundle.pupils,
    reference: hasPixels && !bundle.reference,
    delay: bundle.settleFrames === undefined,
    actuators: false,
    registration: false,
    optics: false,
    sky: false,
    basis: !bundle.modes,
    matrix: hasPixels && !bundle.interaction && !bundle.reconstructor,
    reconstructor: !bundle.controlledModes || (hasPixels && !bundle.reconstructor),
  };
  return models.calibrationStep.options.filter((step) => lacks[step]);
}

/** With the old reference, the loop would take a new flat out again. */
export function withFlat(bundle: Bundle, flat: Float32Array): Bundle {
  return flat.every((value, cell) => value === bundle.flat[cell]) ? bundle : { ...bundle, flat, reference: undefined };
}

/** New modes make every matrix void. */
export function withModes(bundle: Bundle, modes: ModalBasis | undefined): Bundle {
  return {
    ...bundle,
    modes,
    interaction: undefined,
    reconstructor: undefined,
    controlledModes: undefined,
    conditionNumber: undefined,
    skyReconstructor: undefined,
  };
}

/** Images that have not moved are kept as they were. Others make void all that was measured through the old ones. */
export function withPupils(bundle: Bundle, pupils: PupilImage[]): Bundle {
  const isStill = (old: PupilImage, index: number): boolean =>
    (['y', 'x', 'diameter'] as const).every((part) => Math.abs(old[part] - pupils[index][part]) < STILL_PIXELS);
  if (bundle.pupils?.length === pupils.length && bundle.pupils.every(isStill)) return bundle;
  const unseen = { ...UNFITTED, validPixels: undefined, reference: undefined, registration: undefined };
  // As the file will hold them.
  const stored = pupils.map((pupil) => mapValues(pupil, Math.fround));
  return { ...withModes(bundle, bundle.modes), ...unseen, pupils: stored };
}
