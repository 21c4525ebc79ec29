// Programs for the loop, recorded on another thread so that the loop only has to load them.
import { record, type Recording } from '../compute/index.js';
import type { BenchDescription } from '../hal/index.js';
import { type Binding, type Policy, policyPrograms } from '../learning/index.js';
import type { Calibration } from './calibration.js';
import { type IntegratorInput, integratorProgram } from './controllers.js';
import { type ReconstructionOutput, reconstructionProgram } from './reconstruction.js';

export interface CalibrationBuild {
  modes: number;
  reconstructor: Recording<'pixels', ReconstructionOutput>;
  integrator: Recording<IntegratorInput, 'action'>;
}

export interface PolicyBuild {
  leak: number;
  history: number;
  recall: Recording<'pastObservations' | 'pastActions', 'memory'>;
  act: Recording<'observation' | 'memory', 'action'>;
  /** `same` keeps the one that the live policy uses. */
  reconstructor: Recording<'pixels', ReconstructionOutput> | 'same';
}

export function bindingOf({ mirror, camera, delayFrames, frameRateHz }: BenchDescription): Binding {
  const actuatorMap = mirror.geometry.actuatorMap.join('');
  return { actuatorMap, unitNm: mirror.unitNm, delayFrames, frameRateHz, pupilImages: camera.pupils.length };
}

/** Why this policy must not drive this bench, if it must not. */
export function policyMismatch(
  { description: { binding }, reconstructor }: Policy,
  bench: BenchDescription,
): string | undefined {
  const here = bindingOf(bench);
  if (binding.actuatorMap !== here.actuatorMap) {
    const summary = ({ actuatorMap }: Binding): string =>
      `${actuatorMap.replaceAll('0', '').length} actuators on ${actuatorMap.length} cells`;
    return `the policy was trained for another actuator map (${summary(binding)}; this mirror has ${summary(here)})`;
  }
  const keys = ['unitNm', 'delayFrames', 'frameRateHz', ...(reconstructor ? (['pupilImages'] as const) : [])] as const;
  const key = keys.find((candidate) => binding[candidate] !== here[candidate]);
  return key && `the policy was trained for ${key} ${binding[key]}, but this bench has ${here[key]}`;
}

export function buildCalibration(calibration: Calibration, { camera }: BenchDescription): CalibrationBuild {
  return {
    modes: calibration.basis.count,
    reconstructor: record(reconstructionProgram(calibration, camera)),
    integrator: record(integratorProgram(calibration.basis)),
  };
}

export function buildPolicy(
  policy: Policy,
  calibration: Calibration,
  { camera }: BenchDescription,
  sameReconstructor = false,
): PolicyBuild {
  const { recall, act } = policyPrograms(policy, calibration.basis);
  return {
    leak: policy.description.leak,
    history: policy.description.history,
    recall: record(recall),
    act: record(act),
    reconstructor: sameReconstructor
      ? 'same'
      : record(reconstructionProgram(calibration, camera, policy.reconstructor)),
  };
}
