// Runs ONNX models in onnxruntime-node, on the CPU, CUDA or WebGPU.
import { InferenceSession, Tensor } from '#onnxruntime';
import { outputName } from './onnx-encoding.js';
import { mapValues, type RecordedProgram, type Runner } from './program.js';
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
  const creation = InferenceSession.create(model, {
    // In its default layout, WebGPU convolves wrongly over 6 or 63 planes (onnxruntime issue 29651).
    executionProviders: [settings.name === 'webgpu' ? { name: 'webgpu', preferredLayout: 'NCHW' } : settings.name],
    intraOpNumThreads: settings.threads,
    interOpNumThreads: 1,
    // For its helper threads. One that spins between runs would take its core from the loop.
    extra: { session: { set_denormal_as_zero: '1', intra_op: { allow_spinning: '0' } } },
    logSeverityLevel: 3,
    ...(builds === 'aside' && { epContextDataRead: BUILD_OFF_THREAD }),
  });
  building.add(creation);
  const session = await creation.finally(() => building.delete(creation));
  // A user's model may leave out the prefix.
  const names = mapValues(outputs, (_, name) =>
    session.outputNames.includes(outputName(name)) ? outputName(name) : name,
  );
  return {
    async run(inputs) {
      const results = await session.run(mapValues(shapes, (shape, name) => new Tensor(inputs[name], shape)));
      return mapValues(names, (name) => results[name].data as Float32Array);
    },
    release: () => session.release(),
  };
}
