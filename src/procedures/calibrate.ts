// Measures a bench through the HAL, step by step. An unsound result is refused with a `ValidationError`.
import { blankBundle, type Bundle, lackingSteps } from '../calibration/index.js';
import { type CalibrationStep, models } from '../protocol/index.js';
import type { Needs } from '../system/index.js';
import { wantsTwin } from '../twin/index.js';
import { type Calibrating, Steps } from './calibration-steps.js';
import { type Operation, progressOf, untilAborted } from './operation.js';
import { Probe } from './probe.js';

// Roughly how long each takes, for the progress bar.
const EFFORT: Record<CalibrationStep, number> = {
  dark: 1,
  pupils: 1,
  reference: 1,
  delay: 2,
  actuators: 12,
  registration: 1,
  optics: 12,
  basis: 4,
  matrix: 10,
  reconstructor: 2,
  check: 1,
  sky: 20,
};

/** Imported modes and valid pixels are kept. The sky's reconstructor follows by itself, where the bench needs one. */
export function wholeCalibration({ config, bench }: Needs<'config' | 'bench'>, base: Bundle): CalibrationStep[] {
  const isLeftOut = (step: CalibrationStep): boolean =>
    (step === 'actuators' && !(config.calibration.findDeadActuators && bench.camera.delivers === 'pixels')) ||
    step === 'sky' ||
    (step === 'basis' && base.basisKind === 'imported' && config.calibration.basis !== 'file');
  return models.calibrationStep.options.filter((step) => !isLeftOut(step));
}

/**
 * Runs `wanted` and whatever is then lacking, on the flat that the mirror has. The rest comes from `base`.
 * The check makes nothing, so it is not among what was `made`.
 */
export async function calibrate(
  system: Calibrating,
  base: Bundle,
  wanted: CalibrationStep[],
  operation: Operation,
): Promise<{ bundle: Bundle; made: CalibrationStep[] }> {
  const bundle = { ...base, flat: system.loop.flat };
  // As it is described, without the pupil images of the calibration in use.
  const bench = system.describedBench;
  const surveys = bench.camera.delivers === 'pixels' ? ['pupils', 'registration', 'optics', 'sky'] : [];
  const possible = [...lackingSteps(blankBundle(bench), bench), 'actuators', 'check', ...surveys];
  const made: CalibrationStep[] = [];
  // Arithmetic on what has been checked needs no lamp.
  const isOnlyDerived = (): boolean =>
    (made.length > 0 || wanted.includes('sky')) &&
    made.every((step) => step === 'reconstructor') &&
    bundle.controlledModes! <= base.controlledModes!;
  const isDue = (step: CalibrationStep): boolean =>
    (wanted.includes(step) && possible.includes(step)) ||
    lackingSteps(bundle, bench).includes(step) ||
    (step === 'check' && !isOnlyDerived()) ||
    (step === 'optics' && base.model !== undefined && !bundle.model) ||
    (step === 'sky' && !bundle.skyReconstructor && wantsTwin(system.config.twin, bench, bundle));
  const all = models.calibrationStep.options;
  // Whether the last is due shows only once the optics have been fitted.
  const total = all
    .filter((step) => isDue(step) || (step === 'sky' && isDue('optics')))
    .reduce((sum, step) => sum + EFFORT[step], 1);
  const advance = progressOf(operation, 'calibration', total);

  let shareLeft = 0;
  const advanceStep = (share: number): void => {
    const done = Math.min(share, shareLeft);
    shareLeft -= done;
    advance(done * EFFORT[made[made.length - 1]]);
  };
  using numerics = system.workers.startNumerics();
  const probe = new Probe(system, bundle, operation.signal, advanceStep);
  const steps = new Steps(system, bundle, probe, numerics, wanted, { base, made });
  try {
    for (const step of all) {
      if (!isDue(step)) continue;
      made.push(step);
      shareLeft = 1;
      Object.assign(bundle, await untilAborted(steps[step](), operation.signal));
      advanceStep(shareLeft);
    }
    advance(total);
    return { bundle, made: made.filter((step) => step !== 'check') };
  } finally {
    await probe.release();
  }
}
