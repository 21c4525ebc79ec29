// Runs recorded programs in onnxruntime-node.
import { InferenceSession, Tensor } from 'onnxruntime-node';
import { outputName } from './onnx-encoding.js';
import { type Arrays, type Executable, mapValues, type Program, type Recording, sizeOf } from './program.js';
import { record } from './recorder.js';
import type { EngineSettings } from './settings.js';

// Read when the first session starts. It only takes effect on the main thread, which loads this before any worker.
process.env.ORT_DISABLE_TELEMETRY = '1';

// Any callback here makes the runtime build the session on libuv's pool, so a swap does not stall the loop.
const BUILD_OFF_THREAD = { callback: () => new Uint8Array(), maxDataSize: 1 };

const building = new Set<Promise<unknown>>();

/** A thread must not end while the pool is still building one of its sessions. */
export async function sessionsBuilt(): Promise<void> {
  while (building.size > 0) await Promise.allSettled(building);
}

export class Engine {
  constructor(private readonly settings: EngineSettings = { name: 'cpu', threads: 1 }) {}

  compile<In extends string, Out extends string>(program: Program<In, Out>): Promise<Executable<In, Out>> {
    return this.load(record(program));
  }

  async load<In extends string, Out extends string>(recording: Recording<In, Out>): Promise<Executable<In, Out>> {
    const creation = InferenceSession.create(recording.onnx, {
      executionProviders: [this.settings.name],
      intraOpNumThreads: this.settings.threads,
      interOpNumThreads: 1,
      logSeverityLevel: 3,
      epContextDataRead: BUILD_OFF_THREAD,
    });
    building.add(creation);
    const session = await creation.finally(() => building.delete(creation));
    const shapes = recording.inputs;
    const names = mapValues(recording.outputs, (_, name) => outputName(name));

    async function run(inputs: Arrays<In>): Promise<Arrays<Out>> {
      const results = await session.run(mapValues(shapes, (shape, name) => new Tensor(inputs[name], shape)));
      return mapValues(names, (name) => results[name].data as Float32Array);
    }
    return {
      run,
      async warm() {
        await run(mapValues(shapes, (shape) => new Float32Array(sizeOf(shape))));
      },
      release: () => session.release(),
    };
  }
}
