// A bench with its loop running: what procedures, experiments and the server all drive. Lives on the main thread.
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { type BenchDescription, Ring, type Source } from '../hal/index.js';
import type { Policy } from '../learning/index.js';
import {
  buildCalibration,
  buildPolicy,
  type Calibration,
  type Choice,
  createTelemetry,
  GuardedMirror,
  type LoopControl,
  type LoopState,
  policyMismatch,
  type RecordRing,
  type RecordSpan,
  type ScriptPlan,
  type SharedTelemetry,
  type Trainer,
  type TrainerOptions,
} from '../rtc/index.js';
import { connectToSimulator } from '../sim-backend/index.js';
import { type Backend, startBackend } from './backend.js';
import type { Config } from './config-schema.js';
import { InputError } from './errors.js';
import type { Numerics, NumericsOptions } from './procedures/numerics.js';
import { MAX_SCRIPT_FRAMES } from './procedures/settings.js';
import type { LoopEvents, LoopOptions } from './workers/loop.js';
import type { Scheduling } from './workers/scheduling.js';
import { Thread } from './workers/thread.js';

// A script's frames must still be there when a busy trainer comes for them.
const FRAME_SLOTS = 2 * MAX_SCRIPT_FRAMES;

// V8's memory reducer pauses an otherwise quiet thread for several frames.
setFlagsFromString('--no-memory-reducer');

export type TrainerThread = Thread<Trainer, TrainerOptions>;

export class Rig extends EventEmitter<{ state: [LoopState] }> {
  readonly backend: Backend;
  readonly bench: BenchDescription;
  readonly telemetry: SharedTelemetry;
  readonly records: RecordRing;
  /** Resolves if the bench or the loop is lost, once the mirror is flat. */
  readonly died: Promise<Error>;
  state: LoopState = { loop: 'open' };
  scheduling: Scheduling = 'normal';
  calibration: Calibration | undefined;
  policy: Policy | undefined;
  /** Counts the policies that have gone live. */
  policyVersion = 0;
  private readonly loop: Thread<LoopControl, LoopOptions>;
  private readonly openings = new Int32Array(new SharedArrayBuffer(4));

  constructor(readonly config: Config) {
    super();
    this.backend = startBackend(config);
    this.bench = this.backend.description;
    const replayFrames = config.training.replayEpisodes * config.training.episodeFrames;
    this.telemetry = createTelemetry(this.bench, Math.max(replayFrames, FRAME_SLOTS), FRAME_SLOTS);
    this.records = new Ring(this.telemetry.records);
    const events: LoopEvents = {
      started: (scheduling) => (this.scheduling = scheduling),
      stateChanged: (state) => this.enter(state),
    };
    const { telemetry, openings } = this;
    this.loop = new Thread(
      'loop',
      { link: this.backend.link, telemetry, engine: config.loop.engine, openings },
      events,
    );
    this.died = Promise.race([
      this.loop.died.then((error) => this.rescueMirror(error)),
      this.backend.died.then((error) => this.loop.stop().then(() => error)),
    ]);
  }

  /** Returns the first frame that the controller acts on. */
  close(choice: Choice): Promise<number> {
    return this.loop.call.close(choice, Atomics.load(this.openings, 0));
  }

  /** Takes effect whether or not frames are coming, and ends any script. Resolves when the mirror is flat. */
  open(): Promise<void> {
    Atomics.add(this.openings, 0, 1);
    return this.loop.call.flattened();
  }

  reset(): Promise<void> {
    return this.loop.call.reset();
  }

  play(choice: Choice, plan: ScriptPlan): Promise<RecordSpan> {
    return this.loop.call.play(choice, plan, Atomics.load(this.openings, 0));
  }

  passFrames(count: number): Promise<RecordSpan> {
    return this.loop.call.passFrames(count);
  }

  /** Resolves once the loop's next frame will show the new source. */
  async selectSource(source: Source, magnitude?: number): Promise<void> {
    const frame = await this.backend.source.select(source, magnitude);
    while (this.frame < frame - 1) await this.passFrames(1);
  }

  /** The number of the last frame that the loop handled, or -1. */
  get frame(): number {
    return this.records.count === 0 ? -1 : this.records.scalar(this.records.count - 1, 'frame');
  }

  async useCalibration(calibration: Calibration): Promise<void> {
    await this.loop.call.useCalibration(buildCalibration(calibration, this.bench));
    this.calibration = calibration;
  }

  /** Returns the first frame of the new policy. */
  async usePolicy(policy: Policy): Promise<number> {
    const mismatch = policyMismatch(policy, this.bench);
    if (mismatch) throw new InputError(mismatch);
    const sameReconstructor =
      this.policy !== undefined && isDeepStrictEqual(policy.reconstructor, this.policy.reconstructor);
    const build = buildPolicy(policy, this.calibration!, this.bench, sameReconstructor);
    const frame = await this.loop.call.usePolicy(build, this.policyVersion + 1);
    this.policyVersion++;
    this.policy = policy;
    return frame;
  }

  startTrainer(): TrainerThread {
    const { seed, policy, objective, training } = this.config;
    const { bench, telemetry } = this;
    return new Thread('trainer', {
      bench,
      telemetry,
      calibration: this.calibration!,
      seed,
      policy,
      objective,
      training,
    });
  }

  startNumerics(episodes?: NumericsOptions['episodes']): Thread<Numerics, NumericsOptions> {
    return new Thread('numerics', { bench: this.bench, seed: this.config.seed, episodes });
  }

  /** The loop flattens the mirror before the bench goes. */
  async stop(): Promise<void> {
    await this.loop.stop();
    await this.backend.stop();
  }

  private enter(state: LoopState): void {
    this.state = state;
    this.emit('state', state);
  }

  private async rescueMirror(cause: Error): Promise<Error> {
    const mirror = new GuardedMirror(connectToSimulator(this.backend.link).mirror, this.bench.mirror);
    if (this.records.count > 0) mirror.resumeFrom(this.records.vector(this.records.count - 1, 'command'));
    while (!mirror.isFlat) {
      mirror.relax(this.frame);
      await sleep(1);
    }
    this.enter({ loop: 'tripped', reason: cause.message });
    return cause;
  }
}
