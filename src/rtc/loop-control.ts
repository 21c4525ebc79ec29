// The loop's state machine, on the loop's thread. Every change is staged and takes effect between two frames.
import { setTimeout as sleep } from 'node:timers/promises';
import type { FrameEngine, Executable } from '../compute/index.js';
import {
  type Choice,
  type ControllerPrograms,
  createController,
  loadNetwork,
  type Observation,
} from '../controllers/index.js';
import { type CalibrationBuild, loadPrograms, type PolicyBuild } from './builds.js';
import type { DitherPlan } from './dither.js';
import { Failover, type TrialKind } from './failover.js';
import type { TripKind } from './guard/guarded-mirror.js';
import { LightMeter } from './guard/light-meter.js';
import { Loop, type LoopSetup, type Reconstructor } from './loop.js';
import { PolicySlot } from './policy-slot.js';
import type { RecordSpan } from './records.js';
import { Script, type ScriptPlan } from './script.js';
import type { GuardSettings, SupervisionSettings } from './settings.js';
import { Supervisor, type Verdict } from './supervisor.js';

const LONGEST_JUDGING_FRAMES = 1000;

export type LoopState = { loop: 'open' | 'closed' } | { loop: 'tripped'; kind: TripKind; reason: string };

export interface Adjustment {
  guard?: GuardSettings;
  supervision?: SupervisionSettings;
  flat?: Float32Array;
  setpoint?: Observation & { shape: Float32Array };
  dither?: DitherPlan | null;
  skipsIdleFrames?: boolean;
  /** Heeded only by a loop that is closed, so that it can never close one. */
  choice?: Choice;
}

export interface LoopControlOptions extends LoopSetup {
  engine: FrameEngine;
  /**
   * Any thread opens the loop by adding 1 to this shared word. A request to drive the mirror carries the value
   * that its sender saw, so that one overtaken by an opening is refused.
   */
  openings: Int32Array;
  supervision: SupervisionSettings;
  /** Called after each frame that has no staged change to make. Returns the µs that it spent collecting garbage. */
  onSlack?(): number;
  onState(state: LoopState): void;
  onVerdict(verdict: Verdict, frame: number): void;
}

/** Methods that resolve with a number give the first frame that their change applies to. */
export class LoopControl {
  private readonly loop: Loop;
  private state: LoopState = { loop: 'open' };
  private calibrated:
    | { modes: number; driven: Uint8Array; reconstructor: Reconstructor; programs: ControllerPrograms<Executable> }
    | undefined;
  private readonly policies: PolicySlot;
  private readonly failover: Failover;
  private readonly staged: (() => Promise<void>)[] = [];
  /** A lockstep loop runs only while one of these drives it. */
  private readonly waiting = new Set<{ isDone(): boolean; resolve(): void; drives: boolean }>();
  /** By controller. */
  private readonly kept = new Map<string, unknown>();
  private chosen: Choice['name'] | undefined;
  private openingsSeen: number;
  private stopping = false;
  private hasOpenedToStop = false;

  constructor(private readonly options: LoopControlOptions) {
    this.loop = new Loop(options, ({ kind, message }) => this.enter({ loop: 'tripped', kind, reason: message }));
    this.policies = new PolicySlot(this.loop, (task) => this.staged.push(task));
    const supervisor = new Supervisor(options.supervision, options.bench.description.mirror);
    this.failover = new Failover(supervisor, this.loop, this.policies, (verdict, frame) =>
      options.onVerdict(verdict, frame),
    );
    this.openingsSeen = Atomics.load(options.openings, 0);
  }

  /** Returns after `stop`, with the mirror flat. */
  async run(): Promise<void> {
    const { loop } = this;
    const freeRunning = this.options.bench.description.clock === 'realtime';
    while (!this.hasOpenedToStop || !loop.isAtRest) {
      this.options.interlock.showLife();
      const paused = !freeRunning && ![...this.waiting].some(({ drives }) => drives);
      const handled = paused ? await sleep(1, false) : await loop.step(this.state.loop);
      // In lockstep a frame that is slow to come must not change the result.
      if (!handled && this.state.loop !== 'closed' && (freeRunning || paused || this.stopping))
        loop.relaxWithoutFrame();
      await this.failover.review(this.state.loop === 'closed', handled);
      await this.heedOpening();
      // One a frame, so that their cost never adds up to a miss.
      if (handled) loop.record.collectUs = this.staged.length > 0 ? 0 : (this.options.onSlack?.() ?? 0);
      if (this.staged.length > 0) await this.staged.shift()!();
      for (const caller of this.waiting) if (caller.isDone() && this.waiting.delete(caller)) caller.resolve();
    }
    this.options.interlock.close();
  }

  stop(): void {
    this.stopping = true;
  }

  close(choice: Choice, openings: number): Promise<number> {
    return this.change(async () => {
      this.requireUninterrupted(openings);
      await this.start(choice);
      this.enter({ loop: 'closed' });
    });
  }

  adjust({ guard, supervision, flat, setpoint, dither, skipsIdleFrames, choice }: Adjustment): Promise<number> {
    return this.change(async () => {
      const { loop } = this;
      loop.skipsIdleFrames = skipsIdleFrames ?? loop.skipsIdleFrames;
      if (guard) loop.watchdog.settings = guard;
      if (supervision) this.failover.supervisor.settings = supervision;
      if (flat) loop.background.flat.moveTo(flat);
      if (dither !== undefined) loop.dither.plan = dither ?? undefined;
      if (setpoint)
        for (const form of ['observation', 'coefficients', 'shape'] as const)
          loop.setpoint[form].moveTo(setpoint[form]);
      if (choice && this.state.loop === 'closed') await this.start(choice);
    });
  }

  moveOffset(shape: Float32Array, openings: number): Promise<number> {
    return this.change(() => {
      this.requireUninterrupted(openings);
      this.loop.background.offset.moveTo(shape);
    });
  }

  /** Resolves when it is time to make the next stretch. Without one, the turbulence fades out. */
  async playTurbulence(stretch: Float32Array | undefined, openings: number): Promise<void> {
    const { background } = this.loop;
    await this.change(() => {
      if (!stretch) return background.stopTurbulence();
      this.requireUninterrupted(openings);
      background.queueTurbulence(stretch);
    });
    await this.until(() => (stretch ? background.wantsTurbulence : background.isSettled), false);
  }

  /** Resolves once an opening has been heeded and the mirror is at rest. */
  async rested(): Promise<void> {
    await this.change(() => undefined);
    await this.until(() => this.state.loop === 'closed' || this.loop.isAtRest, false);
  }

  /** Arming ramps the mirror to the flat from the shape that it has. */
  async setArmed(isArmed: boolean): Promise<void> {
    const { interlock } = this.options;
    await this.rested();
    await this.change(() => {
      this.requireOpen();
      if (!isArmed) interlock.disarm();
      else if (!interlock.isArmed) this.arm();
    });
    await this.rested();
  }

  reset(): Promise<number> {
    return this.change(() => {
      if (this.state.loop === 'tripped') this.enter({ loop: 'open' });
    });
  }

  /** Plays a script from a mirror at rest and back to one. Returns its records. */
  async play(choice: Choice, plan: ScriptPlan, openings: number): Promise<RecordSpan> {
    const { loop } = this;
    const { records } = loop.telemetry;
    await this.rested();
    let first = 0;
    await this.change(async () => {
      this.requireOpen();
      this.requireUninterrupted(openings);
      await this.start(choice, new Script(plan, loop.mirror.command.length));
      first = records.count;
    });
    await this.until(() => loop.isAtRest || openings !== this.openingsSeen, true);
    this.requireUninterrupted(openings);
    return { first, count: records.count - first };
  }

  /** Ends early if the loop is opened or trips, or the camera is lost. */
  async passFrames(count: number): Promise<RecordSpan> {
    const { records } = this.loop.telemetry;
    const [first, openings, wasTripped] = [records.count, this.openingsSeen, this.state.loop === 'tripped'];
    const isInterrupted = (): boolean =>
      openings !== this.openingsSeen ||
      this.options.interlock.cameraProblem !== undefined ||
      (this.state.loop === 'tripped' && !wasTripped);
    await this.until(() => records.count >= first + count || isInterrupted(), true);
    return { first, count: records.count - first };
  }

  /** A loop that keeps losing lock is judged by its last one. */
  untilJudged(): Promise<void> {
    const { records } = this.loop.telemetry;
    const last = records.count + LONGEST_JUDGING_FRAMES;
    return this.until(
      () => this.failover.supervisor.knowsUsual || this.state.loop !== 'closed' || records.count > last,
      true,
    );
  }

  async useCalibration(build: CalibrationBuild): Promise<void> {
    const next = {
      modes: build.modes,
      driven: build.driven,
      reconstructor: await this.loader.load(build.reconstructor),
      programs: await loadPrograms(build, this.loader),
    };
    await this.rested();
    await this.change(async () => {
      this.requireOpen();
      const { loop, calibrated: old } = this;
      this.calibrated = next;
      loop.reconstructor = next.reconstructor;
      loop.meter = new LightMeter(build.camera, build.dark);
      this.failover.supervisor.useGeometry(build.geometry);
      loop.watchdog.darkNoise = build.darkNoise;
      const programs = Object.values(old?.programs ?? {}).flatMap((own) => Object.values(own));
      await Promise.all([old?.reconstructor, ...programs].map(async (executable) => executable?.release()));
    });
  }

  /** A policy on trial gets a verdict, `kept` or `rolledBack`, unless another comes first. */
  async usePolicy(build: PolicyBuild, trial: TrialKind): Promise<number> {
    const controller = await loadNetwork(build.network, this.loader);
    const fresh = build.reconstructor === 'same' ? undefined : await this.loader.load(build.reconstructor);
    return this.change(() => {
      const reconstructor = fresh ?? this.policies.live.reconstructor;
      return this.failover.install({ controller, reconstructor, number: build.number }, trial, fresh === undefined);
    });
  }

  private async start(choice: Choice, script?: Script): Promise<void> {
    const { loop, calibrated, policies } = this;
    const bench = this.options.bench.description;
    if (this.state.loop !== 'closed') this.kept.clear();
    const controller = createController(choice, calibrated?.programs, {
      bench,
      modes: calibrated?.modes ?? 0,
      correction: loop.mirror.channels.loop,
      turbulence: (framesAgo) => script!.turbulence(framesAgo),
      livePolicy: () => policies.live.controller,
      kept: <State>(make: () => State) => this.kept.getOrInsertComputed(choice.name, make) as State,
    });
    const isLearned = controller.isPolicy === true || choice.reconstructor === 'learned';
    loop.reconstructor = isLearned ? policies.live.reconstructor : calibrated?.reconstructor;
    // A calibration decides for itself which actuators to poke.
    loop.mirror.driven = controller.isOpenLoop ? bench.mirror.geometry.actuatorMap : calibrated!.driven;
    if (this.state.loop !== 'closed' || choice.name !== this.chosen) this.failover.supervisor.forgetLosses();
    this.chosen = choice.name;
    this.failover.restart();
    await loop.drive(controller, script);
  }

  private arm(): void {
    this.loop.mirror.resumeFrom(this.options.interlock.arm());
  }

  private requireOpen(): void {
    if (this.loop.driver || this.state.loop === 'closed') throw new Error('the loop is closed; open it first');
  }

  private requireUninterrupted(openings: number): void {
    if (this.state.loop === 'tripped')
      throw new Error(`the loop has tripped, because ${this.state.reason}; call loop.reset`);
    if (!this.options.interlock.isArmed) throw new Error('the mirror is not armed');
    if (this.stopping || openings !== Atomics.load(this.options.openings, 0))
      throw new Error('the loop was opened meanwhile');
  }

  private async heedOpening(): Promise<void> {
    const openings = Atomics.load(this.options.openings, 0);
    if (openings === this.openingsSeen && this.stopping === this.hasOpenedToStop) return;
    [this.openingsSeen, this.hasOpenedToStop] = [openings, this.stopping];
    await this.loop.open();
    // If it still cannot be had, its problem stands.
    if (this.options.interlock.owesFlat) await Promise.try(() => this.arm()).catch(() => undefined);
    if (this.state.loop === 'closed') this.enter({ loop: 'open' });
  }

  private enter(state: LoopState): void {
    this.state = state;
    this.options.onState(state);
  }

  /** The session is built on another thread; its slow first run is spent in a frame's slack. */
  private readonly loader: Pick<FrameEngine, 'load'> = {
    load: async (recording) => {
      const executable = await this.options.engine.load(recording);
      await this.change(() => executable.warm());
      return executable;
    },
  };

  private change(task: () => void | Promise<void>): Promise<number> {
    return new Promise((resolve, reject) => {
      this.staged.push(() =>
        Promise.resolve()
          .then(task)
          .then(() => resolve(this.loop.record.frame + 1), reject),
      );
    });
  }

  private until(isDone: () => boolean, drives: boolean): Promise<void> {
    return new Promise((resolve) => this.waiting.add({ isDone, resolve, drives }));
  }
}
