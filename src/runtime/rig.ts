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
  type Verdict,
} from '../rtc/index.js';
import { connectToSimulator } from '../sim-backend/index.js';
import { type Backend, startBackend } from './backend.js';
import type { Config } from './config-schema.js';
import { InputError } from './errors.js';
import type { Numerics, NumericsOptions } from './procedures/numerics.js';
import { MAX_SCRIPT_FRAMES } from './procedures/settings.js';
import type { LoopEvents, LoopOptions } from './workers/loop.js';
import { lowerPriority, presentThreads, type Scheduling } from './workers/scheduling.js';
import { Thread } from './workers/thread.js';

// A script's frames must still be there when a busy trainer comes for them.
const FRAME_SLOTS = 2 * MAX_SCRIPT_FRAMES;

// V8's memory reducer pauses an otherwise quiet thread for several frames.
setFlagsFromString('--no-memory-reducer');

export type TrainerThread = Thread<Trainer, TrainerOptions>;

export class Rig extends EventEmitter<{ state: [LoopState]; verdict: [Verdict, frame: number] }> {
  readonly backend: Backend;
  readonly bench: BenchDescription;
  readonly telemetry: SharedTelemetry;
  readonly records: RecordRing;
  /** Resolves if the bench is lost. */
  readonly died: Promise<Error>;
  state: LoopState = { loop: 'open' };
  scheduling: Scheduling = 'normal';
  calibration: Calibration | undefined;
  policy: Policy | undefined;
  /** What a rollback would bring back. */
  private fallback: Policy | undefined;
  private policyVersion = 0;
  private loop: Thread<LoopControl, LoopOptions>;
  private isLoopLost = false;
  /** Listed before the bench's and the loop's threads exist. */
  private readonly otherThreads = presentThreads();
  private readonly openings = new Int32Array(new SharedArrayBuffer(4));

  constructor(readonly config: Config) {
    super();
    this.backend = startBackend(config);
    this.bench = this.backend.description;
    const replayFrames = config.training.replayEpisodes * config.training.episodeFrames;
    this.telemetry = createTelemetry(this.bench, Math.max(replayFrames, FRAME_SLOTS), FRAME_SLOTS);
    this.records = new Ring(this.telemetry.records);
    this.loop = this.startLoop();
    this.died = this.backend.died.then((error) => this.loop.stop().then(() => error));
  }

  get isOnTrial(): boolean {
    return this.fallback !== undefined;
  }

  /** Returns the first frame that the controller acts on. */
  close(choice: Choice): Promise<number> {
    return this.loop.call.close(choice, Atomics.load(this.openings, 0));
  }

  /** Takes effect whether or not frames are coming, and ends any script. Resolves when the mirror is flat. */
  async open(): Promise<void> {
    Atomics.add(this.openings, 0, 1);
    if (!this.isLoopLost) await this.loop.call.flattened();
  }

  async reset(): Promise<void> {
    if (!this.isLoopLost) return this.loop.call.reset();
    const policy = this.fallback ?? this.policy;
    this.isLoopLost = false;
    this.policy = undefined;
    this.loop = this.startLoop();
    if (this.calibration) await this.useCalibration(this.calibration);
    if (policy) await this.usePolicy(policy);
    this.enter({ loop: 'open' });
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

  /** Returns the first frame of the new policy. A trial ends in a `verdict` event. */
  async usePolicy(policy: Policy, onTrial = false): Promise<number> {
    const mismatch = policyMismatch(policy, this.bench);
    if (mismatch) throw new InputError(mismatch);
    const sameReconstructor =
      this.policy !== undefined && isDeepStrictEqual(policy.reconstructor, this.policy.reconstructor);
    const build = buildPolicy(policy, this.calibration!, this.bench, sameReconstructor);
    const frame = await this.loop.call.usePolicy(build, ++this.policyVersion, onTrial);
    this.fallback = onTrial ? this.policy : undefined;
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

  private startLoop(): Thread<LoopControl, LoopOptions> {
    const events: LoopEvents = {
      started: (scheduling) => {
        this.scheduling = scheduling;
        if (scheduling === 'normal' && this.bench.clock === 'realtime') lowerPriority(this.otherThreads);
      },
      stateChanged: (state) => this.enter(state),
      judged: (verdict, frame) => {
        if (verdict.kind === 'rolledBack') this.policy = this.fallback;
        if (verdict.kind !== 'lostLock') this.fallback = undefined;
        this.emit('verdict', verdict, frame);
      },
    };
    const { telemetry, openings, config } = this;
    const options = {
      link: this.backend.link,
      telemetry,
      engine: config.loop.engine,
      supervision: config.supervision,
      openings,
    };
    const loop = new Thread<LoopControl, LoopOptions>('loop', options, events);
    void loop.died.then((cause) => this.rescueMirror(cause));
    return loop;
  }

  private enter(state: LoopState): void {
    this.state = state;
    this.emit('state', state);
  }

  private async rescueMirror(cause: Error): Promise<void> {
    const mirror = new GuardedMirror(connectToSimulator(this.backend.link).mirror, this.bench.mirror);
    if (this.records.count > 0) mirror.resumeFrom(this.records.vector(this.records.count - 1, 'command'));
    while (!mirror.isFlat) {
      mirror.relax(this.frame);
      await sleep(1);
    }
    this.isLoopLost = true;
    this.enter({ loop: 'tripped', reason: cause.message });
  }
}
