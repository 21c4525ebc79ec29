// Runs ONNX models in onnxruntime-node, on the CPU, CUDA or WebGPU.
// It uses the package's binding, since the session around that waits a turn of the event loop before each run.
import { Tensor } from 'onnxruntime-common';
import { binding, initOrt } from '#onnxruntime';
import { outputName } from './onnx-encoding.js';
import { type RecordedProgram, type Runner } from './program.js';
import type { EngineSettings } from './settings.js';

// Read when the first session starts. It only takes effect on the main thread, which loads this before any worker.
process.env.ORT_DISABLE_TELEMETRY = '1';
// Otherwise CUDA multiplies float32 to three digits.
process.env.NVIDIA_TF32_OVERRIDE ??= '0';

// Any callback here makes the runtime build the session on libuv's pool, so a swap does not stall the loop.
const BUILD_OFF_THREAD = { callback: () => new Uint8Array(), maxDataSize: 1 };

/** A session's helper threads inherit the priority of the thread that builds it. */
export type Builds = 'aside' | 'in place';

const building = new Set<Promise<unknown>>();

/** A thread must not end while the pool is still building one of its sessions. */
export async function sessionsBuilt(): Promise<void> {
  while (building.size > 0) await Promise.allSettled(building);
}

export async function loadOnnx(
  model: Uint8Array,
  { inputs: shapes, outputs }: RecordedProgram,
  settings: EngineSettings,
  builds: Builds,
): Promise<Runner> {
  initOrt();
  const session = new binding.InferenceSession();
  const creation = session.loadModel(model.buffer as ArrayBuffer, model.byteOffset, model.byteLength, {
    // In its default layout, WebGPU convolves wrongly over 6 or 63 planes (onnxruntime issue 29651).
    executionProviders: [settings.name === 'webgpu' ? { name: 'webgpu', preferredLayout: 'NCHW' } : settings.name],
    intraOpNumThreads: settings.threads || 1,
    interOpNumThreads: 1,
    // For its helper threads. One that spins between runs would take its core from the loop.
    extra: { session: { set_denormal_as_zero: '1', intra_op: { allow_spinning: '0' } } },
    logSeverityLevel: 3,
    ...(builds === 'aside' && { epContextDataRead: BUILD_OFF_THREAD }),
  });
  building.add(creation);
  await creation.finally(() => building.delete(creation));
  // A user's model may leave out the prefix.
  const given = new Set(session.outputMetadata.map(({ name }) => name));
  const ports = Object.keys(outputs).map((name) => [name, given.has(outputName(name)) ? outputName(name) : name]);
  const [feeds, fetches]: Record<string, Tensor>[] = [{}, {}];
  return {
    run(inputs, results) {
      for (const name in shapes)
        if (feeds[name]?.data !== inputs[name]) feeds[name] = new Tensor(inputs[name], shapes[name]);
      for (const [name, port] of ports)
        if (fetches[port]?.data !== results[name]) fetches[port] = new Tensor(results[name], outputs[name]);
      session.run(feeds, fetches, {});
    },
    release: () => session.dispose(),
  };
}
