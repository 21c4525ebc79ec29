// The main thread's handle on the loop's thread. It owns the flat, and flattens the mirror if that thread is lost.
import { EventEmitter } from 'node:events';
import { isSimulated, type KnownConfig } from '../config/index.js';
import { type Choice, CONTROLLERS } from '../controllers/index.js';
import {
  type Adjustment,
  type BenchState,
  createTelemetry,
  DETAIL_SLOTS,
  type LoopControl,
  type LoopState,
  type RecordRing,
  type RecordSpan,
  type ScriptPlan,
  Telemetry,
  type Verdict,
} from '../rtc/index.js';
import { lowerPriority, type Scheduling, Thread } from '../threads/index.js';
import type { BenchLink } from './connect.js';
import type { LoopEvents, LoopOptions } from './entries/loop.js';
import { rescueMirror } from './rescue.js';

interface HandleEvents {
  state: [LoopState];
  bench: [BenchState];
  verdict: [Verdict, frame: number];
  lost: [cause: Error];
}

/** A request that moves the mirror takes a signal, and is dropped if that has been aborted. */
export class LoopHandle extends EventEmitter<HandleEvents> {
  readonly telemetry: Telemetry;
  readonly records: RecordRing;
  state: LoopState = { loop: 'open' };
  /** Until this resolves, `state` may be from before the last opening. */
  opened = Promise.resolve();
  scheduling: Scheduling = 'normal';
  benchState: BenchState;
  flat: Float32Array;
  private thread: Thread<LoopControl, LoopOptions>;
  private isLost = false;
  private opening = new AbortController();
  private readonly openings = new Int32Array(new SharedArrayBuffer(4));

  constructor(
    private readonly system: { readonly config: KnownConfig },
    private readonly link: BenchLink,
    private readonly host: { core: number | undefined; otherThreads: number[] },
  ) {
    super();
    const { replayEpisodes, episodeFrames } = system.config.training;
    this.benchState = { armed: isSimulated(system.config), problem: null };
    this.flat = new Float32Array(link.description.mirror.geometry.actuatorMap.length);
    const slots = Math.max(replayEpisodes * episodeFrames, DETAIL_SLOTS);
    this.telemetry = new Telemetry(createTelemetry(link.description, slots));
    this.records = this.telemetry.records;
    this.thread = this.startThread();
  }

  /** What this thread need keep no record of. */
  get call(): Pick<LoopControl, 'setArmed' | 'untilJudged' | 'useCalibration' | 'usePolicy'> {
    return this.thread.call;
  }

  get isClosed(): boolean {
    return this.state.loop === 'closed';
  }

  /** Whether the last frame was a policy's, in a closed loop. */
  get isDrivenByPolicy(): boolean {
    const { records } = this;
    return this.isClosed && CONTROLLERS[records.scalar(records.count - 1, 'controller')] === 'policy';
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
    return this.thread.call.close(choice, this.openingsUnless(signal));
  }

  /** Takes effect whether or not frames are coming, and ends any script. Resolves when the mirror is flat. */
  async open(): Promise<void> {
    Atomics.add(this.openings, 0, 1);
    this.interrupt('the loop was opened');
    // If the loop's thread is lost, this one flattens the mirror.
    await (this.opened = this.thread.call.rested().catch(() => undefined));
  }

  /** If the thread was lost, `reload` gives a new one all that the old one had. */
  async reset(reload: () => Promise<unknown>): Promise<void> {
    if (!this.isLost) return this.thread.call.reset().then(() => undefined);
    this.isLost = false;
    this.thread = this.startThread();
    await reload();
    this.enter({ loop: 'open' });
  }

  async play(choice: Choice, plan: ScriptPlan, signal: AbortSignal): Promise<RecordSpan> {
    return this.thread.call.play(choice, plan, this.openingsUnless(signal));
  }

  async moveOffset(shape: Float32Array, signal: AbortSignal): Promise<number> {
    return this.thread.call.moveOffset(shape, this.openingsUnless(signal));
  }

  async playTurbulence(stretch: Float32Array, signal: AbortSignal): Promise<void> {
    return this.thread.call.playTurbulence(stretch, this.openingsUnless(signal));
  }

  stopTurbulence(): Promise<void> {
    return this.thread.call.playTurbulence(undefined, 0);
  }

  passFrames(count: number): Promise<RecordSpan> {
    return this.thread.call.passFrames(count);
  }

  /** Returns the first frame that it applies to. */
  async adjust(adjustment: Adjustment): Promise<number> {
    const frame = await this.thread.call.adjust(adjustment);
    this.flat = adjustment.flat ?? this.flat;
    return frame;
  }

  /** Resolves once the loop has flattened the mirror. */
  stop(reason: string): Promise<void> {
    this.interrupt(reason);
    return this.thread.stop();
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

  private startThread(): Thread<LoopControl, LoopOptions> {
    const events: LoopEvents = {
      started: (scheduling) => {
        this.scheduling = scheduling;
        if (scheduling === 'normal' && this.link.description.clock === 'realtime')
          lowerPriority(this.host.otherThreads);
      },
      stateChanged: (state) => this.enter(state),
      benchChanged: (state) => this.emit('bench', (this.benchState = state)),
      judged: (verdict, frame) => this.emit('verdict', verdict, frame),
    };
    const { telemetry, openings, flat, link } = this;
    const { loop: settings, guard, supervision } = this.system.config;
    const start = { link, firstFrame: this.frame + 1, isArmed: this.benchState.armed, core: this.host.core, flat };
    const options = { ...start, telemetry: telemetry.shared, engine: settings.engine, guard, supervision, openings };
    const loop = new Thread<LoopControl, LoopOptions>('loop', options, events);
    void loop.died.then((cause) => this.surviveLoss(cause));
    return loop;
  }

  private enter(state: LoopState): void {
    this.state = state;
    if (state.loop === 'tripped') this.interrupt(`the loop tripped, because ${state.reason}`);
    this.emit('state', state);
  }

  private async surviveLoss(cause: Error): Promise<void> {
    this.emit('lost', cause);
    const command = this.telemetry.copy(Math.max(0, this.records.count - 1), 'command')!;
    const { armed } = this.benchState;
    const problem = armed ? await rescueMirror(this.link, { command, flat: this.flat, frame: this.frame }) : null;
    this.emit('bench', (this.benchState = { armed: armed && isSimulated(this.system.config), problem }));
    this.isLost = true;
    this.enter({ loop: 'tripped', kind: 'thread', reason: cause.message });
  }
}
