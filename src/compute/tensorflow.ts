// Plays a program's tape, kernel by kernel, on libtensorflow through @tensorflow/tfjs-node-gpu.
import { createRequire } from 'node:module';
import util from 'node:util';
import * as tf from '@tensorflow/tfjs';
import { type Arrays, mapValues, type Runner, type Shape, type Tape } from './program.js';

const BACKEND = 'tensorflow';
const PACKAGE = '@tensorflow/tfjs-node-gpu';

type Step = Tape['steps'][number];
type Made = tf.Tensor | tf.Tensor[];

// Read by libtensorflow when it loads. They only take effect on the main thread, which gets here before any worker.
process.env.TF_CPP_MIN_LOG_LEVEL ??= '2';
process.env.TF_FORCE_GPU_ALLOW_GROWTH ??= 'true';

function activate(): void {
  if (tf.getBackend() === BACKEND) return;
  if (!tf.findBackendFactory(BACKEND)) {
    // The package calls these, which Node 23 removed.
    Object.assign(util, {
      isNullOrUndefined: (value: unknown) => value === null || value === undefined,
      isArray: Array.isArray,
    });
    createRequire(import.meta.url)(PACKAGE);
  }
  void tf.setBackend(BACKEND);
  if (tf.getBackend() !== BACKEND) throw new Error(`${PACKAGE} did not start`);
}

const operandsOf = (step: Step): number[] =>
  'kernel' in step ? Object.values(step.operands) : 'resultOf' in step ? [step.resultOf] : [];

export function loadTape({ steps, outputs }: Tape, shapes: Record<string, Shape>): Runner {
  activate();
  // For each step that the outputs need, the last step that needs it.
  const lastUse = new Map(Object.values(outputs).map((step) => [step, Infinity]));
  for (let index = steps.length - 1; index >= 0; index--) {
    for (const operand of lastUse.has(index) ? operandsOf(steps[index]) : [])
      if (!lastUse.has(operand)) lastUse.set(operand, index);
  }
  const needed = [...lastUse.keys()].sort((a, b) => a - b);

  function evaluate(step: Step, made: Made[], inputs: Arrays<string>): Made {
    if ('input' in step) return tf.tensor(inputs[step.input], [...shapes[step.input]]);
    if ('constant' in step)
      return tf.tensor(step.dtype === 'float32' ? step.constant : [...step.constant], [...step.shape], step.dtype);
    if ('resultOf' in step) return tf.clone((made[step.resultOf] as tf.Tensor[])[step.index]);
    const operands = mapValues(step.operands, (operand) => made[operand] as tf.Tensor);
    // `Concat` takes a list.
    return tf
      .engine()
      .runKernel(
        step.kernel,
        '0' in operands ? (Object.values(operands) as never) : operands,
        step.attributes as tf.NamedAttrMap,
      );
  }

  // Whatever does not depend on the inputs is computed once, and stays on the device.
  const fixed: Made[] = [];
  const varying: number[] = [];
  tf.tidy(() => {
    for (const index of needed) {
      if ('input' in steps[index] || operandsOf(steps[index]).some((operand) => !fixed[operand])) varying.push(index);
      else fixed[index] = evaluate(steps[index], fixed, {});
    }
    return fixed.filter(Boolean);
  });

  return {
    run(inputs, results) {
      activate();
      tf.tidy(() => {
        const made = fixed.slice();
        for (const index of varying) {
          made[index] = evaluate(steps[index], made, inputs);
          for (const operand of operandsOf(steps[index]))
            if (lastUse.get(operand) === index && !fixed[operand]) tf.dispose(made[operand]);
        }
        for (const name in outputs) results[name].set((made[outputs[name]] as tf.Tensor).dataSync());
      });
    },
    release: () => tf.dispose(fixed.filter(Boolean)),
  };
}
