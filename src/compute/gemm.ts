// The runtime's float64 matrix product, called at once on this thread.
import type { Tensor } from 'onnxruntime-common';
// The public session answers only by promise, and products are also needed while a program is being recorded.
import { type Binding, binding, initOrt } from '#onnxruntime';
import { Model } from './onnx-model.js';
// It turns the runtime's telemetry off.
import './onnx-runtime.js';

const DOUBLE = 11;
const [FLOAT_ATTRIBUTE, INT_ATTRIBUTE] = [1, 2];

/** Which operand is transposed. */
export type Form = 'AB' | 'ABᵀ' | 'AᵀB';

export type Weight = 1 | -1 | -2;

const sessions = new Map<string, Binding.InferenceSession>();

function start(form: Form, weight: Weight): Binding.InferenceSession {
  const port = (name: string): object => ({ name, type: { tensorType: { elemType: DOUBLE } } });
  const attribute = [
    { name: 'transA', int: Number(form === 'AᵀB'), type: INT_ATTRIBUTE },
    { name: 'transB', int: Number(form === 'ABᵀ'), type: INT_ATTRIBUTE },
    { name: 'alpha', float: weight, type: FLOAT_ATTRIBUTE },
  ];
  const input = ['a', 'b', 'c'];
  const node = [{ opType: 'Gemm', input, output: ['sum'], attribute }];
  const graph = { name: 'product', node, input: input.map(port), output: [port('sum')] };
  const model = new Uint8Array(Model.encode({ irVersion: 9, opsetImport: [{ version: 18 }], graph }).finish());
  initOrt();
  const session = new binding.InferenceSession();
  // Without a callback among its options, the session is built before this returns. An arena would keep its peak.
  void session.loadModel(model.buffer, 0, model.length, {
    intraOpNumThreads: 1,
    interOpNumThreads: 1,
    enableCpuMemArena: false,
    logSeverityLevel: 3,
  });
  return session;
}

/** Adds `weight` times the product to `c`, in place. Each form and weight has a session of its own. */
export function gemm(c: Tensor, a: Tensor, b: Tensor, form: Form, weight: Weight): void {
  sessions.getOrInsertComputed(form + weight, () => start(form, weight)).run({ a, b, c }, { sum: c }, {});
}
