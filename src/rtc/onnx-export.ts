import type { Calibration } from '../calibration/index.js';
import { defineProgram, record } from '../compute/index.js';
import type { BenchDescription } from '../hal/index.js';
import { type Policy, policyPrograms } from '../learning/index.js';
import { reconstructionProgram } from './reconstruction.js';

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
