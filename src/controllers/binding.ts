// A policy drives only the kind of bench that it was trained for.
import { type Calibration, measuredDelay } from '../calibration/index.js';
import { InputError, Refusal } from '../errors.js';
import { type BenchDescription, signalProcessing } from '../hal/index.js';
import type { Binding, Policy } from '../learning/index.js';

type Bound = Pick<Policy, 'reconstructor'> & { description: { binding: Binding } };
type Benched = { bench: BenchDescription; calibration?: Calibration };

export function bindingOf({ mirror, camera, delayFrames, frameRateHz }: BenchDescription): Binding {
  const actuatorMap = mirror.geometry.actuatorMap.join('');
  const sensor = {
    pupilImages: signalProcessing(camera).pupils.length,
    signal: camera.signal === 'pixels' ? undefined : camera.signal,
  };
  return { actuatorMap, unitNm: mirror.unitNm, delayFrames, frameRateHz, ...sensor };
}

/** Why this policy must not drive this bench, or not with this calibration, if it must not. */
export function policyMismatch(
  { description: { binding }, reconstructor }: Bound,
  bench: BenchDescription,
  calibration?: Calibration,
): string | undefined {
  if (calibration && reconstructor?.description.readsSky && !calibration.bundle.skyReconstructor)
    return `the policy was trained on a twin, and calibration ${calibration.id} has no sky reconstructor for it; calibrate with its twin, or call bootstrap.run`;
  const here = bindingOf(bench);
  if (binding.actuatorMap !== here.actuatorMap) {
    const summary = ({ actuatorMap }: Binding): string =>
      `${actuatorMap.replaceAll('0', '').length} actuators on ${actuatorMap.length} cells`;
    return `the policy was trained for another actuator map (${summary(binding)}; this mirror has ${summary(here)})`;
  }
  // Until a calibration has found the pupil images, nothing can drive the mirror anyway.
  const knowsSensor = bench.camera.delivers !== 'pixels' || bench.camera.pupils.length > 0;
  const keys = [
    'unitNm',
    'delayFrames',
    'frameRateHz',
    ...(reconstructor && knowsSensor ? (['signal', 'pupilImages'] as const) : []),
  ] as const;
  const key = keys.find((candidate) => binding[candidate] !== here[candidate]);
  return (
    key && `the policy was trained for ${key} ${binding[key] ?? 'pixels'}, but this bench has ${here[key] ?? 'pixels'}`
  );
}

/** A policy predicts over the delay, and the bootstrap's labels lie one delay back. */
export function requireKnownDelay({ calibration, bench }: Benched): void {
  const measured = measuredDelay(calibration?.bundle, bench);
  if (Math.abs(measured - bench.delayFrames) <= 0.5) return;
  throw new Refusal(
    `the measured delay is ${measured} frames, but policies and the predictor here are for ${bench.delayFrames}; restart with bench.delayFrames = ${Math.round(measured)}`,
  );
}

export function requireFit<Fitted extends Bound>(policy: Fitted, { bench, calibration }: Benched): Fitted {
  const mismatch = policyMismatch(policy, bench, calibration);
  if (mismatch) throw new InputError(mismatch);
  return policy;
}
