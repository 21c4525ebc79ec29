// A bench with its loop running: what procedures, experiments and the server all drive. Lives on the main thread.
import { EventEmitter } from 'node:events';

import { isDeepStrictEqual } from 'node:util';

import type { BenchDescription, Source } from '../hal/index.js';
import { type Policy, policyId } from '../learning/index.js';
import {
  type Adjustment,
  type BenchState,
  buildCalibration,
  buildPolicy,
  calibratedBench,
  type Calibration,
  type Choice,
  CONTROLLERS,
  createTelemetry,
  DETAIL_SLOTS,
  type LoopControl,
  type LoopState,
  measuredGeometry,
  policyMismatch,
  type RecordRing,
  type RecordSpan,
  type ScriptPlan,
  Telemetry,
  type Trainer,
  type TrainerOptions,
  type Verdict,
} from '../rtc/index.js';
import { type Backend, startBackend } from './backend.js';
import { isSimulated } from './bench-description.js';
import type { Config } from './config-schema.js';
import { Dithering } from './dithering.js';
import { InputError } from './errors.js';
import { LightSource } from './light-source.js';
import { LivePolicy, type TrialVerdict } from './live-policy.js';
import { rescueMirror } from './rescue.js';
import type { Numerics, NumericsOptions } from './procedures/numerics.js';
import { configureMemory } from './workers/memory.js';
import { reserveLoopCore, withFreeCores } from './workers/cores.js';
import type { LoopEvents, LoopOptions } from './workers/loop.js';
import { lowerPriority, presentThreads, type Scheduling } from './workers/scheduling.js';
import { Thread } from './workers/thread.js';

configureMemory();

export type TrainerThread = Thread<Trainer, TrainerOptions>;
export type NumericsThread = Thread<Numerics, NumericsOptions>;

interface RigEvents {
  state: [LoopState];
  bench: [BenchState];
  verdict: [Verdict, frame: number];
  policy: [Policy];
}

/** A request that moves the mirror takes a signal, and is dropped if that has been aborted. */
export class Rig extends EventEmitter<RigEvents> {
  readonly backend: Backend;
  /** With the pupil images that the calibration in use has found. */
  bench: BenchDescription;
  readonly telemetry: Telemetry;
  readonly records: RecordRing;
  readonly light: LightSource;
  readonly dithering = new Dithering(this);
  /** Resolves if the bench is lost. */
  readonly died: Promise<Error>;
  state: LoopState = { loop: 'open' };
  /** Until this resolves, `state` may be from before the last opening. */
  opened = Promise.resolve();
  scheduling: Scheduling = 'normal';
  benchState: BenchState;
  flat: Float32Array;
  setpoint: Adjustment['setpoint'];
  calibration: Calibration | undefined;
  private readonly live = new LivePolicy();
  private readonly core: number | undefined;
  private loop: Thread<LoopControl, LoopOptions>;
  private isLoopLost = false;
  private opening = new AbortController();
  /** Listed before the bench's and the loop's threads exist. */
  private readonly otherThreads = presentThreads();
  private readonly openings = new Int32Array(new SharedArrayBuffer(4));

  constructor(public config: Config) {
    super();
    this.core = reserveLoopCore(config);
    this.backend = startBackend(config, () => this.frame);
    this.light = new LightSource(this.backend.source);
    this.benchState = { armed: isSimulated(config), problem: null };
    this.bench = this.backend.description;
    this.flat = new Float32Array(this.bench.mirror.geometry.actuatorMap.length);
    const replayFrames = config.training.replayEpisodes * config.training.episodeFrames;
    this.telemetry = new Telemetry(createTelemetry(this.bench, Math.max(replayFrames, DETAIL_SLOTS)));
    this.records = this.telemetry.records;
    this.loop = this.startLoop();
    this.died = this.backend.died.then((error) => this.loop.stop().then(() => error));
  }

  get policy(): Policy | undefined {
    return this.live.current;
  }

  get isOnTrial(): boolean {
    return this.live.isOnTrial;
  }

  /** Whether the last frame was a policy's, in a closed loop. */
  get isDrivenByPolicy(): boolean {
    const { records } = this;
    return this.state.loop === 'closed' && CONTROLLERS[records.scalar(records.count - 1, 'controller')] === 'policy';
  }

  /** Aborted when the loop is next opened, or trips. */
  get untilOpened(): AbortSignal {
    return this.opening.signal;
  }

  /** The number of the last frame that the loop handled, or -1. */
  get frame(): number {
    return this.records.count === 0 ? -1 : this.records.scalar(this.records.count - 1, 'frame');
  }

  /** Returns the first frame that the controller acts on. */
  async close(choice: Choice, signal?: AbortSignal): Promise<number> {
    return this.loop.call.close(choice, this.openingsUnless(signal));
  }

  /** Takes effect whether or not frames are coming, and ends any script. Resolves when the mirror is flat. */
  async open(): Promise<void> {
    Atomics.add(this.openings, 0, 1);
    this.interrupt('the loop was opened');
    // If the loop's thread is lost, this one flattens the mirror.
    await (this.opened = this.loop.call.rested().catch(() => undefined));
  }

  async setArmed(isArmed: boolean): Promise<void> {
    await this.loop.call.setArmed(isArmed);
  }

  async reset(): Promise<void> {
    if (!this.isLoopLost) {
      await this.loop.call.reset();
      return;
    }
    this.isLoopLost = false;
    this.loop = this.startLoop();
    await this.loadCalibration();
    await this.dithering.hold(this.dithering.offset);
    this.enter({ loop: 'open' });
  }

  async play(choice: Choice, plan: ScriptPlan, signal: AbortSignal): Promise<RecordSpan> {
    return this.loop.call.play(choice, plan, this.openingsUnless(signal));
  }

  async moveOffset(shape: Float32Array, signal: AbortSignal): Promise<number> {
    return this.loop.call.moveOffset(shape, this.openingsUnless(signal));
  }

  async playTurbulence(stretch: Float32Array, signal: AbortSignal): Promise<void> {
    return this.loop.call.playTurbulence(stretch, this.openingsUnless(signal));
  }

  stopTurbulence(): Promise<void> {
    return this.loop.call.playTurbulence(undefined, 0);
  }

  passFrames(count: number): Promise<RecordSpan> {
    return this.loop.call.passFrames(count);
  }

  /** Returns the first frame that it applies to. */
  async adjust(adjustment: Adjustment): Promise<number> {
    const frame = await this.loop.call.adjust(adjustment);
    this.flat = adjustment.flat ?? this.flat;
    this.setpoint = adjustment.setpoint ?? this.setpoint;
    return frame;
  }

  /** The loop's next frame shows the new source, unless the wait for it was cut short by an opening, a trip or a fault. */
  async selectSource(name: Source, magnitude?: number): Promise<void> {
    const signal = this.untilOpened;
    const frame = (await this.light.select(name, magnitude, signal)) ?? 0;
    while (this.frame < frame - 1 && !signal.aborted && !this.benchState.problem) await this.passFrames(1);
  }

  /** The loop must be open. The live policy is built anew for it, or dropped if it does not fit, and any sensor offset is dropped. */
  async useCalibration(calibration: Calibration): Promise<void> {
    await this.dithering.hold(undefined);
    await this.adjust({ flat: calibration.bundle.flat });
    this.calibration = calibration;
    this.bench = calibratedBench(this.backend.description, calibration.bundle);
    if (this.policy && policyMismatch(this.policy, this.bench, calibration)) this.live.current = undefined;
    await this.loadCalibration();
  }

  /** Returns the first frame of the new policy. */
  async usePolicy(policy: Policy): Promise<number> {
    return (await this.install(policy, false)).frame;
  }

  /** Resolves once the live policy has run long enough for another to be compared with it. */
  untilJudged(): Promise<void> {
    return this.loop.call.untilJudged();
  }

  /** If the loop's thread is gone, its successor starts with this one. */
  async returnTo(policy: Policy): Promise<void> {
    if (this.policy && policyId(this.policy) === policyId(policy)) return;
    await this.usePolicy(policy).catch(() => (this.live.current = policy));
  }

  /** The loop must be closed on a policy, and supervised. */
  tryPolicy(policy: Policy): Promise<{ frame: number; verdict: Promise<TrialVerdict> }> {
    return this.install(policy, true);
  }

  /** A stored agent may have another `history` than the settings have now. */
  startTrainer(history = this.config.policy.history): TrainerThread {
    const { seed, policy, objective, training } = this.config;
    const { bench, telemetry, calibration, flat } = this;
    return new Thread('trainer', {
      bench,
      telemetry: telemetry.shared,
      calibration: calibration!,
      flat,
      seed,
      policy: { ...policy, history },
      objective,
      training: { ...training, engine: withFreeCores(training.engine, policy.filters * flat.length, this.config) },
    });
  }

  startNumerics(episodes?: { frames: number; outerScaleM: number }, seed = this.config.seed): NumericsThread {
    const { bench, calibration, config } = this;
    const modes = episodes && { basis: calibration!.basis, geometry: measuredGeometry(calibration!.bundle, bench) };
    return new Thread('numerics', {
      bench,
      seed,
      firstStage: config.firstStage,
      episodes: modes && { ...episodes, ...modes },
    });
  }

  /** The loop flattens the mirror before the bench goes. */
  async stop(): Promise<void> {
    this.interrupt('the server is shutting down');
    await this.loop.stop();
    this.live.endTrial({ kind: 'superseded' });
    await this.backend.stop();
  }

  private async loadCalibration(): Promise<void> {
    if (!this.calibration) return;
    await this.loop.call.useCalibration(buildCalibration(this.calibration, this.bench, this.config.loop.engine.name));
    if (this.policy) await this.install(this.policy, false, false);
  }

  private async install(policy: Policy, onTrial: boolean, mayShareReconstructor = true) {
    const mismatch = policyMismatch(policy, this.bench, this.calibration);
    if (mismatch) throw new InputError(mismatch);
    const isShared =
      mayShareReconstructor &&
      this.policy !== undefined &&
      isDeepStrictEqual(policy.reconstructor, this.policy.reconstructor);
    const frame = await this.loop.call.usePolicy(
      buildPolicy(policy, this.calibration!, this.bench, this.config.loop.engine.name, isShared),
      onTrial,
    );
    const verdict = this.live.replace(policy, onTrial);
    this.emit('policy', policy);
    return { frame, verdict };
  }

  private openingsUnless(signal: AbortSignal | undefined): number {
    signal?.throwIfAborted();
    return Atomics.load(this.openings, 0);
  }

  private interrupt(reason: string): void {
    const { opening } = this;
    this.opening = new AbortController();
    opening.abort(new Error(reason));
  }

  private startLoop(): Thread<LoopControl, LoopOptions> {
    const events: LoopEvents = {
      started: (scheduling) => {
        this.scheduling = scheduling;
        if (scheduling === 'normal' && this.bench.clock === 'realtime') lowerPriority(this.otherThreads);
      },
      stateChanged: (state) => this.enter(state),
      benchChanged: (state) => this.emit('bench', (this.benchState = state)),
      judged: (verdict, frame) => {
        if (verdict.kind !== 'lostLock') this.live.endTrial(verdict);
        this.emit('verdict', verdict, frame);
      },
    };
    const { telemetry, openings, flat, backend } = this;
    const { loop: settings, guard, supervision } = this.config;
    const options = {
      link: backend.link,
      firstFrame: this.frame + 1,
      isArmed: this.benchState.armed,
      telemetry: telemetry.shared,
      engine: settings.engine,
      core: this.core,
      guard,
      supervision,
      flat,
      openings,
    };
    const loop = new Thread<LoopControl, LoopOptions>('loop', options, events);
    void loop.died.then((cause) => this.surviveLoop(cause));
    return loop;
  }

  private enter(state: LoopState): void {
    this.state = state;
    if (state.loop === 'tripped') this.interrupt(`the loop tripped, because ${state.reason}`);
    this.emit('state', state);
  }

  private async surviveLoop(cause: Error): Promise<void> {
    this.live.endTrial({ kind: 'rolledBack', reason: cause.message });
    const command = this.telemetry.copy(Math.max(0, this.records.count - 1), 'command')!;
    const { armed } = this.benchState;
    const problem = armed
      ? await rescueMirror(this.backend.link, { command, flat: this.flat, frame: this.frame })
      : null;
    this.emit('bench', (this.benchState = { armed: armed && isSimulated(this.config), problem }));
    this.isLoopLost = true;
    this.enter({ loop: 'tripped', kind: 'thread', reason: cause.message });
  }
}
