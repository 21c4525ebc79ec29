// A TensorFlow.js backend that computes nothing: its kernels build a graph. Gradients are TensorFlow.js's own.
import * as tf from '@tensorflow/tfjs';
import { constant, node, type Value } from './graph.js';
import { lowerings } from './kernels.js';
import { encodeOnnx } from './onnx-encoding.js';
import { mapValues, type Program, type Recording, type Shape } from './program.js';

const BACKEND = 'recorder';
const COMPARISONS = new Set(['GreaterOrEqual', 'LessOrEqual', 'And']);
const values = new WeakMap<object, Value>();

class RecordingBackend extends tf.KernelBackend {
  override write(data: tf.backend_util.BackendValues, shape: number[]): object {
    return track(constant(data instanceof Float32Array ? data : Float32Array.from(data as Int32Array), shape)).dataId;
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

function track(value: Value): tf.TensorInfo {
  const dataId = {};
  values.set(dataId, value);
  return { dataId, shape: [...value.shape], dtype: COMPARISONS.has(value.op) ? 'bool' : 'float32' };
}

function valueOf(tensor: tf.TensorInfo | undefined): Value {
  const value = tensor && values.get(tensor.dataId);
  if (!value) throw new Error('a tensor program must create its constants inside `run`');
  return value;
}

// Also silences the banner that TensorFlow.js prints under Node.
tf.enableProdMode();
tf.registerBackend(BACKEND, () => new RecordingBackend(), -1);
for (const [kernelName, lower] of Object.entries(lowerings)) {
  tf.registerKernel({
    kernelName,
    backendName: BACKEND,
    kernelFunc: ({ inputs, attrs }) => {
      const result = lower(mapValues({ ...inputs }, valueOf), attrs as never);
      return Array.isArray(result) ? result.map(track) : track(result);
    },
  });
}

export function record<In extends string, Out extends string>(program: Program<In, Out>): Recording<In, Out> {
  // A backend with a synchronous factory is active as soon as this call returns.
  void tf.setBackend(BACKEND);
  const inputs = mapValues(program.inputs, (shape: Shape) => node('Input', [], shape));
  const results = tf.tidy(() =>
    program.run(mapValues(inputs, (input) => tf.engine().makeTensorFromTensorInfo(track(input)))),
  );
  const outputs = mapValues(results, valueOf);
  tf.dispose(results);
  return {
    onnx: encodeOnnx(inputs, outputs),
    inputs: program.inputs,
    outputs: mapValues(outputs, (output) => output.shape),
  };
}
