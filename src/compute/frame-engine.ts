// Runs the programs of a frame: at once, without garbage, and on a CPU in 8 bits where that pays.
import { startRunner } from './engine.js';
import { adjustGains } from './gain-control.js';
import {
  type Arrays,
  type Executable,
  mapValues,
  type Program,
  type RecordedProgram,
  type Runner,
  type Shape,
  zerosFor,
} from './program.js';
import { record } from './recorder.js';
import { type FrameEngineSettings, frameEngineSettings } from './settings.js';

export interface RecordedStage extends RecordedProgram {
  /** Stages with one id share a session. */
  id: string;
}

/** Plain data. The models are in shared memory, so that it crosses threads without a copy. */
export interface FrameProgram<In extends string = string, Out extends string = string> {
  stages: RecordedStage[];
  inputs: Record<In, Shape>;
  /** What the stages call each result. */
  results: Record<Out, string>;
}

type Target = Pick<FrameEngineSettings, 'name' | 'precision'>;

// A smaller program loads quickly as one, and each run that is saved counts where the caches have gone cold.
const LEAST_STAGED_BYTES = 2 ** 21;

const recorded = new WeakMap<Program, Map<string, RecordedStage>>();

function asStage({ body, ...ports }: RecordedProgram): RecordedStage {
  const shared = body instanceof Uint8Array ? new Uint8Array(new SharedArrayBuffer(body.length)) : undefined;
  shared?.set(body as Uint8Array);
  return { ...ports, body: shared ?? body, id: crypto.randomUUID() };
}

export const asFrameProgram = <In extends string, Out extends string>(
  recording: RecordedProgram<In, Out>,
): FrameProgram<In, Out> => ({
  stages: [asStage(recording)],
  inputs: recording.inputs,
  results: mapValues(recording.outputs, (_, name) => name),
});

/** A stage is recorded once, however many programs have it. A GPU gets them as one, which spares it the copies. */
export function recordForFrames<In extends string, Out extends string>(
  program: Program<In, Out>,
  { name, precision }: Target,
): FrameProgram<In, Out> {
  const whole = (): FrameProgram<In, Out> => ({
    ...asFrameProgram(record(program, name, name === 'cpu' ? precision : 'float32')),
    inputs: program.inputs,
  });
  if (name !== 'cpu' || !program.chain) return whole();
  const stages = program.chain.stages.map((stage) =>
    recorded
      .getOrInsertComputed(stage, () => new Map())
      .getOrInsertComputed(precision, () => asStage(record(stage, name, precision))),
  );
  const bytes = stages.reduce((sum, { body }) => sum + (body as Uint8Array).length, 0);
  return bytes < LEAST_STAGED_BYTES ? whole() : { stages, inputs: program.inputs, results: program.chain.results };
}

/** A result holds until it runs again. */
export interface FrameExecutable<In extends string, Out extends string> extends Executable<In, Out> {
  /** Spends the slow first run on zeros. */
  warm(): Promise<void>;
}

export class FrameEngine {
  private readonly sessions = new Map<string, { runner: Promise<Runner>; users: number }>();
  /** By the stage's ports, so that a network starts from the gains of the one that it replaces. */
  private readonly gains = new Map<string, Float32Array>();

  constructor(readonly settings: FrameEngineSettings = frameEngineSettings.parse({})) {}

  compile<In extends string, Out extends string>(program: Program<In, Out>): Promise<Executable<In, Out>> {
    return this.load(recordForFrames(program, this.settings));
  }

  async load<In extends string, Out extends string>(program: FrameProgram<In, Out>): Promise<FrameExecutable<In, Out>> {
    const steps: Awaited<ReturnType<FrameEngine['join']>>[] = [];
    const release = async (): Promise<void> => {
      for (const step of steps.splice(0)) await step.release();
    };
    try {
      for (const stage of program.stages) steps.push(await this.join(stage));
    } catch (error) {
      await release();
      throw error;
    }
    const arrays: Arrays<string> = {};
    return {
      async run(inputs) {
        for (const name in program.inputs) arrays[name] = inputs[name];
        for (const step of steps) step.run(arrays);
        return mapValues(program.results, (name) => arrays[name]);
      },
      warm: async () => steps.forEach((step) => step.warm()),
      release,
    };
  }

  private async join(stage: RecordedStage) {
    const { id, body, inputs, outputs } = stage;
    const session = this.sessions.getOrInsertComputed(id, () => {
      // The runtime takes no shared memory.
      const own = { ...stage, body: body instanceof Uint8Array ? new Uint8Array(body) : body };
      return { runner: startRunner(own, this.settings, 'aside'), users: 0 };
    });
    const isFirst = session.users++ === 0;
    const runner = await session.runner.catch((error: Error) => {
      this.sessions.delete(id);
      throw error;
    });
    const results = zerosFor(outputs);
    const layers = inputs.int8Gains?.[0];
    const start = (): Float32Array => new Float32Array(layers).fill(1);
    const gains = layers && this.gains.getOrInsertComputed(JSON.stringify([inputs, outputs]), start);
    return {
      /** Adds its results to `arrays`. */
      run(arrays: Arrays<string>): void {
        if (gains) arrays.int8Gains = gains;
        runner.run(arrays, results);
        for (let pass = 0; gains && adjustGains(gains, results.int8Peaks, pass); pass++) runner.run(arrays, results);
        Object.assign(arrays, results);
      },
      warm: () => isFirst && runner.run({ ...zerosFor(inputs), ...(gains && { int8Gains: gains }) }, results),
      release: async () => --session.users === 0 && this.sessions.delete(id) && runner.release(),
    };
  }
}
