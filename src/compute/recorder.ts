// A TensorFlow.js backend that computes nothing: its kernels build a graph, and note their calls on a tape.
// Gradients are TensorFlow.js's own.
import * as tf from '@tensorflow/tfjs';
import { constant, node, type Value } from './graph.js';
import { Int8Layers } from './int8-convolution.js';
import { lowerings } from './kernels.js';
import { encodeOnnx } from './onnx-encoding.js';
import { mapValues, type Program, type RecordedProgram, type Shape, type Tape } from './program.js';
import type { EngineName, Precision } from './settings.js';

const BACKEND = 'recorder';
const COMPARISONS = new Set(['GreaterOrEqual', 'LessOrEqual', 'Less', 'Greater', 'And']);
const known = new WeakMap<object, { value: Value; step: number }>();
let steps: Tape['steps'] = [];
let int8: Int8Layers | undefined;

class RecordingBackend extends tf.KernelBackend {
  override write(data: tf.backend_util.BackendValues, shape: number[], dtype: tf.DataType): object {
    const values = data instanceof Float32Array ? data : Float32Array.from(data as Int32Array);
    return track(constant(values, shape), { constant: values, shape, dtype }).dataId;
  }
  override readSync(): never {
    throw new Error('a tensor program cannot read data: it is recorded once, before its inputs exist');
  }
  override read(): never {
    return this.readSync();
  }
  // The garbage collector owns the graph, so there is nothing to count or free.
  override incRef(): void {}
  override disposeData(): boolean {
    return true;
  }
  override numDataIds(): number {
    return 0;
  }
  override dispose(): void {}
}

function track(value: Value, step: Tape['steps'][number]): tf.TensorInfo {
  const dataId = {};
  known.set(dataId, { value, step: steps.push(step) - 1 });
  return {
    dataId,
    shape: [...value.shape],
    dtype: COMPARISONS.has((value.op === 'Transpose' ? value.inputs[0] : value).op) ? 'bool' : 'float32',
  };
}

function lookUp(tensor: tf.TensorInfo | undefined): { value: Value; step: number } {
  const found = tensor && known.get(tensor.dataId);
  if (!found) throw new Error('a tensor program must create its constants inside `run`');
  return found;
}

// Also silences the banner that TensorFlow.js prints under Node.
tf.enableProdMode();
tf.registerBackend(BACKEND, () => new RecordingBackend(), -1);
for (const [kernelName, lower] of Object.entries(lowerings)) {
  tf.registerKernel({
    kernelName,
    backendName: BACKEND,
    kernelFunc: ({ inputs, attrs }) => {
      const operands = mapValues({ ...inputs }, lookUp);
      const result = lower(
        mapValues(operands, ({ value }) => value),
        attrs as never,
        int8,
      );
      const call = { kernel: kernelName, operands: mapValues(operands, ({ step }) => step), attributes: attrs };
      if (!Array.isArray(result)) return track(result, call);
      const resultOf = steps.push(call) - 1;
      return result.map((value, index) => track(value, { resultOf, index }));
    },
  });
}

export function record<In extends string, Out extends string>(
  program: Program<In, Out>,
  engine: EngineName = 'cpu',
  precision: Precision = 'float32',
): RecordedProgram<In, Out> {
  // A backend with a synchronous factory is active as soon as this call returns.
  void tf.setBackend(BACKEND);
  const inputs = mapValues(program.inputs, (shape: Shape) => node('Input', [], shape));
  int8 = precision === 'int8' ? new Int8Layers() : undefined;
  try {
    const results = tf.tidy(() =>
      program.run(mapValues(inputs, (value, input) => tf.engine().makeTensorFromTensorInfo(track(value, { input })))),
    );
    const outputs = mapValues(results, lookUp);
    tf.dispose(results);
    const peaks = int8?.peaks;
    const takes: Record<string, Value> = { ...inputs, ...(peaks && { int8Gains: int8!.gains }) };
    const gives: Record<string, Value> = {
      ...mapValues(outputs, ({ value }) => value),
      ...(peaks && { int8Peaks: peaks }),
    };
    return {
      body:
        engine === 'tensorflow' ? { steps, outputs: mapValues(outputs, ({ step }) => step) } : encodeOnnx(takes, gives),
      inputs: mapValues(takes, ({ shape }) => shape),
      outputs: mapValues(gives, ({ shape }) => shape),
    };
  } finally {
    steps = [];
  }
}
