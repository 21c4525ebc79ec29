import type { Calibration } from '../calibration/index.js';
import { defineProgram, mapValues, record, withMetadata } from '../compute/index.js';
import { InputError } from '../errors.js';
import type { BenchDescription } from '../hal/index.js';
import { type ConvolutionalPolicy, encodeReconstructor, type Policy, policyPrograms } from '../learning/index.js';
import { reconstructionProgram } from './reconstruction.js';

/** One model from the newest observation, or from the frame itself, and the history to the action. */
function modelOf(
  policy: ConvolutionalPolicy,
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

/** Its metadata say all that an import needs to run it as it runs here. */
export function policyAsOnnx(
  policy: Policy,
  calibration: Calibration,
  bench: BenchDescription,
  from: 'observation' | 'pixels',
): Uint8Array {
  if ('model' in policy && from === 'pixels')
    throw new InputError('an imported ONNX model cannot be exported as onnx-frame');
  const { leak, binding } = policy.description;
  const { unitNm, delayFrames, frameRateHz, actuatorMap } = binding;
  // Ours hold their own limit.
  const limit = 'model' in policy && policy.description.actionLimit;
  const learned = policy.reconstructor && encodeReconstructor(policy.reconstructor, binding);
  const reconstructor = learned ? Buffer.from(learned).toString('base64') : 'linear';
  const metadata = {
    leak,
    unitNm,
    delayFrames,
    frameRateHz,
    actuatorMap,
    calibration: ('model' in policy && policy.description.calibration) || calibration.id,
    reconstructor,
    ...(limit && { actionLimit: limit }),
  };
  const model = 'model' in policy ? policy.model : modelOf(policy, calibration, bench, from);
  return withMetadata(
    model,
    mapValues(metadata as Record<string, unknown>, (value) => String(value)),
  );
}
