// Runs recorded programs on the engine that was asked for. One that cannot start is an error, never a fallback.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { type Builds, loadOnnx } from './onnx-runtime.js';
import { type Executable, type Program, type RecordedProgram, type Runner, zerosFor } from './program.js';
import { record } from './recorder.js';
import type { EngineName, EngineSettings } from './settings.js';
import { loadTape } from './tensorflow.js';

const NEEDS: Record<Exclude<EngineName, 'cpu'>, string> = {
  cuda: '`npm run install:cuda`, an NVIDIA driver, CUDA 12 and cuDNN 9',
  webgpu: 'a GPU with a Vulkan driver',
  tensorflow: '`npm run install:tensorflow`, and the setting that it prints',
};

// With a layer's tiles and weights, this fills a level-2 cache of 1 MiB.
const CACHED_VALUES = 2 ** 17;

export class Engine {
  readonly settings: EngineSettings;

  constructor(
    { name = 'cpu', threads = 1 }: Partial<EngineSettings> = {},
    private readonly builds: Builds = 'aside',
  ) {
    this.settings = { name, threads: threads || 1 };
  }

  get name(): EngineName {
    return this.settings.name;
  }

  /** How many of a batch's samples to take at a time, if each needs so many values in a layer. On a CPU they should stay in its cache. */
  samplesAtATime(batch: number, valuesEach: number): number {
    let samples =
      this.name === 'cpu' ? Math.min(batch, Math.ceil((this.settings.threads * CACHED_VALUES) / valuesEach)) : batch;
    while (batch % samples !== 0) samples--;
    return samples;
  }

  compile<In extends string, Out extends string>(program: Program<In, Out>): Promise<Executable<In, Out>> {
    return this.load(record(program, this.name));
  }

  /** It must have been recorded for this engine. */
  async load<In extends string, Out extends string>(recording: RecordedProgram<In, Out>): Promise<Executable<In, Out>> {
    const runner = await startRunner(recording, this.settings, this.builds);
    return {
      async run(inputs) {
        // A thread that does nothing but run programs must still hear its messages.
        await yieldToEvents();
        const results = zerosFor(recording.outputs);
        runner.run(inputs, results);
        return results;
      },
      release: async () => runner.release(),
    };
  }
}

export async function startRunner(
  recording: RecordedProgram,
  settings: EngineSettings,
  builds: Builds,
): Promise<Runner> {
  const [{ body }, { name }] = [recording, settings];
  try {
    if (body instanceof Uint8Array === (name === 'tensorflow')) throw new Error('the program was recorded for another');
    return body instanceof Uint8Array
      ? await loadOnnx(body, recording, settings, builds)
      : loadTape(body, recording.inputs);
  } catch (error) {
    const reason = (error as Error).message
      .trim()
      .split('\n')[0]
      .replace(/^\/onnxruntime_src.* was false\. /, '');
    const needs = name === 'cpu' ? '' : `; it needs ${NEEDS[name]}`;
    throw new Error(`the ${name} engine cannot start: ${reason}${needs}`, { cause: error });
  }
}
