// What a calibration bundle still lacks, and which of its parts a change makes void.
import type { BenchDescription } from '../hal/index.js';
import type { ModalBasis } from '../optics/index.js';
import { type CalibrationStep, models } from '../protocol/index.js';
import type { Bundle } from '../rtc/index.js';

export function blankBundle({ mirror: { geometry } }: BenchDescription): Bundle {
  return { flat: new Float32Array(geometry.actuatorMap.length), driven: geometry.actuatorMap };
}

/** The steps without which this bundle cannot close a loop. */
export function lackingSteps(bundle: Bundle, { camera }: BenchDescription): CalibrationStep[] {
  const hasPixels = camera.delivers === 'pixels';
  const lacks: Record<CalibrationStep, boolean> = {
    dark: hasPixels && !bundle.dark,
    reference: hasPixels && !bundle.reference,
    delay: bundle.settleFrames === undefined,
    actuators: false,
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
  };
}
