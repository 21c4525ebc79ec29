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
    check: false,
    sky: false,
    basis: !bundle.modes,
    matrix: hasPixels && !bundle.interaction && !bundle.reconstructor,
    reconstructor: !bundle.controlledModes || (hasPixels && !bundle.reconstructor),
  };
  const steps = models.calibrationStep.options.filter((step) => lacks[step]);
  // Any other step brings the check with it.
  return steps.length === 0 && bundle.unchecked?.length ? ['check'] : steps;
}

/** With the old reference, the loop would take a new flat out again. */
export function withFlat(bundle: Bundle, flat: Float32Array): Bundle {
  return flat.every((value, cell) => value === bundle.flat[cell])
    ? bundle
    : { ...bundle, flat, reference: undefined, grade: undefined };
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
    grade: undefined,
  };
}

/** A signal is divided by the light in its valid pixels, so other ones make the reference and every matrix void. */
export function withValidPixels(bundle: Bundle, validPixels: Float32Array): Bundle {
  const isSame = validPixels.every((value, pixel) => value === bundle.validPixels?.[pixel]);
  const kept = isSame ? bundle : { ...withModes(bundle, bundle.modes), reference: undefined };
  return { ...kept, validPixels, isMaskImported: true };
}

/** Images that have not moved are kept as they were. Others make void all that was measured through the old ones. */
export function withPupils(bundle: Bundle, pupils: PupilImage[]): Bundle {
  const isStill = (old: PupilImage, index: number): boolean =>
    (['y', 'x', 'diameter'] as const).every((part) => Math.abs(old[part] - pupils[index][part]) < STILL_PIXELS);
  if (bundle.pupils?.length === pupils.length && bundle.pupils.every(isStill)) return bundle;
  // A mask that was imported before any images were found is of the frame as it is.
  const mask = bundle.isMaskImported && !bundle.pupils ? {} : { validPixels: undefined, isMaskImported: undefined };
  const unseen = { ...UNFITTED, ...mask, reference: undefined, registration: undefined };
  // As the file will hold them.
  const stored = pupils.map((pupil) => mapValues(pupil, Math.fround));
  return { ...withModes(bundle, bundle.modes), ...unseen, pupils: stored };
}
