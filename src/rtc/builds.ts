// Programs for the loop, recorded on another thread so that the loop only has to load them.
import { defineProgram, type EngineName, record, type Recording } from '../compute/index.js';
import { type BenchDescription, signalProcessing } from '../hal/index.js';
import { type Binding, type Policy, policyId, policyPrograms } from '../learning/index.js';
import type { Calibration } from './calibration.js';
import { type IntegratorInput, integratorProgram } from './controllers.js';
import { type ReconstructionOutput, reconstructionProgram } from './reconstruction.js';
import { policyNumber } from './records.js';

export interface CalibrationBuild {
  modes: number;
  driven: Uint8Array;
  dark: Float32Array;
  darkNoise: number;
  reconstructor: Recording<'pixels', ReconstructionOutput>;
  integrator: Recording<IntegratorInput, 'action'>;
}

export interface PolicyBuild {
  number: number;
  leak: number;
  history: number;
  recall: Recording<'pastObservations' | 'pastActions', 'memory'>;
  act: Recording<'observation' | 'memory', 'action'>;
  /** `same` keeps the one that the live policy uses. */
  reconstructor: Recording<'pixels', ReconstructionOutput> | 'same';
}

export function bindingOf({ mirror, camera, delayFrames, frameRateHz }: BenchDescription): Binding {
  const actuatorMap = mirror.geometry.actuatorMap.join('');
  const sensor = {
    pupilImages: signalProcessing(camera).pupils.length,
    signal: camera.signal === 'pixels' ? undefined : camera.signal,
  };
  return { actuatorMap, unitNm: mirror.unitNm, delayFrames, frameRateHz, ...sensor };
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
  const keys = [
    'unitNm',
    'delayFrames',
    'frameRateHz',
    ...(reconstructor ? (['signal', 'pupilImages'] as const) : []),
  ] as const;
  const key = keys.find((candidate) => binding[candidate] !== here[candidate]);
  return (
    key && `the policy was trained for ${key} ${binding[key] ?? 'pixels'}, but this bench has ${here[key] ?? 'pixels'}`
  );
}

export function buildCalibration(
  calibration: Calibration,
  { camera }: BenchDescription,
  engine: EngineName,
): CalibrationBuild {
  return {
    modes: calibration.basis.count,
    driven: calibration.bundle.driven,
    dark: calibration.sensor?.dark ?? new Float32Array(camera.shape[0] * camera.shape[1]),
    darkNoise: calibration.sensor?.darkNoise ?? 0,
    reconstructor: record(reconstructionProgram(calibration, camera), engine),
    integrator: record(integratorProgram(calibration.basis), engine),
  };
}

export function buildPolicy(
  policy: Policy,
  calibration: Calibration,
  { camera }: BenchDescription,
  engine: EngineName,
  sameReconstructor = false,
): PolicyBuild {
  const { recall, act } = policyPrograms(policy, calibration.basis);
  return {
    number: policyNumber(policyId(policy)),
    leak: policy.description.leak,
    history: policy.description.history,
    recall: record(recall, engine),
    act: record(act, engine),
    reconstructor: sameReconstructor
      ? 'same'
      : record(reconstructionProgram(calibration, camera, policy.reconstructor), engine),
  };
}

/** One model from the newest observation, or from the frame itself, and the history to the action. */
export function policyAsOnnx(
  policy: Policy,
  calibration: Calibration,
  { camera }: BenchDescription,
  from: 'observation' | 'pixels',
): Uint8Array {
  const { recall, act } = policyPrograms(policy, calibration.basis);
  if (from === 'observation') {
    return record(
      defineProgram({ observation: act.inputs.observation, ...recall.inputs }, (inputs) =>
        act.run({ ...inputs, ...recall.run(inputs) }),
      ),
    ).body as Uint8Array;
  }
  const reconstruction = reconstructionProgram(calibration, camera, policy.reconstructor);
  const whole = defineProgram({ ...reconstruction.inputs, ...recall.inputs }, (inputs) => {
    const { observation } = reconstruction.run(inputs);
    return { observation, ...act.run({ observation, ...recall.run(inputs) }) };
  });
  return record(whole).body as Uint8Array;
}
