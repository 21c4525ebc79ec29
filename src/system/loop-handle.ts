// The main thread's handle on the loop's thread. It owns the flat, and flattens the mirror if that thread is lost.
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSimulated, type KnownConfig } from '../config/index.js';
import { type Choice, CONTROLLERS } from '../controllers/index.js';
import { fullStroke, largestChange } from '../hal/index.js';
import {
  type Adjustment,
  type BenchState,
  createTelemetry,
  Custody,
  DETAIL_SLOTS,
  type LoopControl,
  type LoopState,
  type RecordRing,
  type RecordSpan,
  type ScriptPlan,
  soundBench,
  Telemetry,
  type Verdict,
} from '../rtc/index.js';
import { lowerPriority, scheduleNormally, type Scheduling, Thread } from '../threads/index.js';
import type { BenchLink } from './connect.js';
import type { LoopEvents, LoopOptions } from './entries/loop.js';
import { watchForHang } from './hang-watch.js';
import { rescueMirror } from './rescue.js';

// Of the stroke. The guard may round a flat that lies right on a limit by this much.
const FLAT_WITHIN = 3e-5;
// An opening waits no longer for a backend to let a rescue in. The rescue goes on.
const CONNECTING_MS = 6000;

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
  /** Once the loop's thread is lost: the last try at the flat. */
  private loss: { rescue: Promise<void> } | undefined;
  /** By the operator, and not by a fault. Another program may have the mirror now. */
  private isLetGo = false;
  private readonly custody: Custody;
  private opening = new AbortController();
  private readonly openings = new Int32Array(new SharedArrayBuffer(4));

  constructor(
    private readonly system: { readonly config: KnownConfig },
    private readonly link: BenchLink,
    private readonly host: { core: number | undefined; otherThreads: number[] },
  ) {
    super();
    const { replayEpisodes, episodeFrames } = system.config.training;
    this.benchState = soundBench(isSimulated(system.config));
    this.flat = new Float32Array(link.description.mirror.geometry.actuatorMap.length);
    this.custody = Custody.create(this.flat.length);
    const slots = Math.max(replayEpisodes * episodeFrames, DETAIL_SLOTS);
    this.telemetry = new Telemetry(createTelemetry(link.description, slots));
    this.records = this.telemetry.records;
    this.thread = this.startThread();
  }

  /** What this thread need keep no record of. */
  get call(): Pick<LoopControl, 'passFrames' | 'untilJudged' | 'useCalibration' | 'usePolicy'> {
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

  /** By the last command that the mirror took, whatever the loop has meant to send. */
  get mirror(): 'flat' | 'shaped' | 'unknown' {
    const { shape } = this.custody;
    if (!shape || this.isLetGo) return 'unknown';
    return largestChange(shape, this.flat) <= FLAT_WITHIN * fullStroke(this.link.description.mirror)
      ? 'flat'
      : 'shaped';
  }

  /** Why the mirror has been left away from its flat, if a fault has done that. */
  get flatProblem(): string | null {
    return this.mirror === 'flat' ? null : this.benchState.mirrorProblem;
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

  /** Takes effect whether or not frames are coming, and ends any script. Resolves when the mirror is flat, or has a `flatProblem`. */
  async open(): Promise<void> {
    Atomics.add(this.openings, 0, 1);
    this.interrupt('the loop was opened');
    const { loss } = this;
    if (loss && this.benchState.owesFlat) loss.rescue = this.rescue();
    const rested = this.thread.call.rested().catch(() => undefined);
    await (this.opened = rested.then(() => this.untilRescued()));
  }

  /** The last server has left the mirror so. */
  presumeFlat(): void {
    this.custody.presume(this.flat);
  }

  async arm(): Promise<void> {
    await this.thread.call.setArmed(true);
    this.isLetGo = false;
  }

  /** The loop must be open. It also gives up a flat that could not be reached. */
  async disarm(): Promise<void> {
    this.isLetGo = true;
    if (this.loss) this.report(soundBench(false));
    else await this.thread.call.setArmed(false);
  }

  /** If the thread was lost, `reload` gives a new one all that the old one had. */
  async reset(reload: () => Promise<unknown>): Promise<void> {
    if (!this.loss) return this.thread.call.reset().then(() => undefined);
    await this.opened;
    await this.loss.rescue;
    this.loss = undefined;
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

  /** Returns the first frame that it applies to. */
  async adjust(adjustment: Adjustment): Promise<number> {
    const frame = await this.thread.call.adjust(adjustment);
    this.flat = adjustment.flat ?? this.flat;
    return frame;
  }

  /** Resolves once the loop has flattened the mirror. */
  async stop(reason: string): Promise<void> {
    this.interrupt(reason);
    if (this.benchState.armed || this.benchState.owesFlat || this.loss) await this.open();
    await this.thread.stop();
    // If it is still connecting, say.
    this.thread.abandon(new Error(reason));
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
    let threadId: number | undefined;
    const events: LoopEvents = {
      scheduled: (scheduling, id) => {
        const isDenied = threadId === undefined && scheduling === 'normal';
        if (isDenied && this.link.description.clock === 'realtime') lowerPriority(this.host.otherThreads);
        [this.scheduling, threadId] = [scheduling, id];
      },
      stateChanged: (state) => this.enter(state),
      benchChanged: (state) => this.report(state),
      judged: (verdict, frame) => this.emit('verdict', verdict, frame),
    };
    const { telemetry, openings, flat, link, custody } = this;
    const { loop: settings, guard, supervision } = this.system.config;
    const start = { link, firstFrame: this.frame + 1, benchState: this.benchState, core: this.host.core, flat };
    const shared = { telemetry: telemetry.shared, openings, custody: custody.handOver() };
    const options = { ...start, ...shared, engine: settings.engine, guard, supervision };
    const loop = new Thread<LoopControl, LoopOptions>('loop', options, events);
    const endWatch = watchForHang(custody, (cause) => {
      // It may be spinning.
      if (threadId) scheduleNormally(threadId);
      loop.abandon(cause);
    });
    void loop.died.then((cause) => this.surviveLoss(cause, loop.exited));
    void loop.exited.then(endWatch);
    return loop;
  }

  private report(state: BenchState): void {
    this.emit('bench', (this.benchState = state));
  }

  private enter(state: LoopState): void {
    this.state = state;
    if (state.loop === 'tripped') this.interrupt(`the loop tripped, because ${state.reason}`);
    this.emit('state', state);
  }

  private surviveLoss(cause: Error, exited: Promise<unknown>): void {
    const { armed, owesFlat } = this.benchState;
    this.custody.revoke();
    this.emit('lost', cause);
    this.loss = { rescue: armed || owesFlat ? this.rescue() : Promise.resolve() };
    this.enter({ loop: 'tripped', kind: 'thread', reason: cause.message });
    void exited.then(() => this.flattenAfterWaking());
  }

  private async rescue(): Promise<void> {
    const { link, flat, frame } = this;
    const armed = this.benchState.armed && isSimulated(this.system.config);
    this.benchState = { ...soundBench(armed), mirrorProblem: 'its backend has not answered yet' };
    const failure = await rescueMirror(this.custody, { link, flat, frame }, () => void this.flattenAfterWaking());
    const problem = failure && `the mirror cannot be reached: ${failure}`;
    this.report({ armed, problem, mirrorProblem: problem, owesFlat: failure !== null });
  }

  private async untilRescued(): Promise<void> {
    const rescue = this.loss?.rescue;
    if (!rescue) return;
    await Promise.race([rescue, sleep(CONNECTING_MS, undefined, { ref: false })]);
    if (this.custody.task !== 'connect' && this.custody.task !== 'mirror.acquire') await rescue;
  }

  /** A thread that hung has ended: its write has landed, perhaps on a flat mirror, and its devices are free. */
  private async flattenAfterWaking(): Promise<void> {
    for (let awaited; awaited !== this.loss?.rescue;) await (awaited = this.loss?.rescue);
    const { armed, owesFlat } = this.benchState;
    if (armed || !(owesFlat || this.mirror === 'shaped')) return;
    const { loss, thread } = this;
    if (loss) loss.rescue = this.rescue();
    else await thread.call.setArmed(true).catch(() => undefined);
  }
}
