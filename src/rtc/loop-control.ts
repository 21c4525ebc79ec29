// The loop's state machine, on the loop's thread. Every change is staged and takes effect between two frames.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine, Executable, Recording } from '../compute/index.js';
import type { Bench } from '../hal/index.js';
import type { CalibrationBuild, PolicyBuild } from './builds.js';
import { type Controller, expert, integrator, type IntegratorInput, pokes, PolicyController } from './controllers.js';
import { Loop, type Reconstructor } from './loop.js';
import type { RecordSpan, SharedTelemetry } from './records.js';
import { Script, type ScriptPlan } from './script.js';
import type { IntegratorSettings } from './settings.js';

export type LoopState = { loop: 'open' | 'closed' } | { loop: 'tripped'; reason: string };

export type Choice =
  | { name: 'policy' }
  | { name: 'integrator'; settings: IntegratorSettings; reconstructor: 'linear' | 'learned' }
  | { name: 'expert'; gain: number; leak: number }
  | { name: 'pokes'; shapes: Float32Array[]; framesEach: number };

export interface LoopControlOptions {
  bench: Bench;
  telemetry: SharedTelemetry;
  engine: Engine;
  /**
   * Any thread opens the loop by adding 1 to this shared word. A request to drive the mirror carries the value
   * that its sender saw, so that one overtaken by an opening is refused.
   */
  openings: Int32Array;
  onState(state: LoopState): void;
}

export class LoopControl {
  private readonly loop: Loop;
  private state: LoopState = { loop: 'open' };
  private calibrated:
    { modes: number; reconstructor: Reconstructor; integrator: Executable<IntegratorInput, 'action'> } | undefined;
  private policy: { controller: PolicyController; reconstructor: Reconstructor } | undefined;
  private readonly staged: (() => Promise<void>)[] = [];
  /** Callers waiting on frames. A lockstep loop runs only while there is one. */
  private waiting: { isDone(): boolean; resolve(): void }[] = [];
  private openingsSeen: number;
  private stopping = false;

  constructor(private readonly options: LoopControlOptions) {
    this.loop = new Loop(options.bench, options.telemetry, (reason) => this.enter({ loop: 'tripped', reason }));
    this.openingsSeen = Atomics.load(options.openings, 0);
  }

  /** Returns after `stop`, with the mirror flat. */
  async run(): Promise<void> {
    const { loop } = this;
    const freeRunning = this.options.bench.description.clock === 'realtime';
    while (!this.stopping || loop.driver || !loop.mirror.isFlat) {
      const paused = !freeRunning && this.waiting.length === 0;
      const handled = paused ? await sleep(1, false) : await loop.step();
      // In lockstep a frame that is slow to come must not change the result.
      if (!handled && (freeRunning || paused || this.stopping)) loop.relaxWithoutFrame();
      await this.heedOpening();
      // One a frame, so that their cost never adds up to a miss.
      if (this.staged.length > 0) await this.staged.shift()!();
      if (this.waiting.length > 0)
        this.waiting = this.waiting.filter((caller) => !caller.isDone() || void caller.resolve());
    }
  }

  stop(): void {
    this.stopping = true;
  }

  /** Closes the loop, or changes its controller. Returns the first frame that it applies to. */
  close(choice: Choice, openings: number): Promise<number> {
    return this.betweenFrames(async () => {
      await this.start(choice, openings);
      this.enter({ loop: 'closed' });
      return this.loop.record.frame + 1;
    });
  }

  /** Resolves once an opening has been heeded and the mirror is flat. */
  async flattened(): Promise<void> {
    await this.betweenFrames(() => undefined);
    while (!this.loop.driver && !this.loop.mirror.isFlat) await this.betweenFrames(() => undefined);
  }

  reset(): Promise<void> {
    return this.betweenFrames(() => {
      if (this.state.loop === 'tripped') this.enter({ loop: 'open' });
    });
  }

  /** Plays a script from a flat mirror and back to one. Returns its records. */
  async play(choice: Choice, plan: ScriptPlan, openings: number): Promise<RecordSpan> {
    const { loop } = this;
    await this.flattened();
    const first = await this.betweenFrames(async () => {
      if (loop.driver) throw new Error('the loop is closed; open it first');
      await this.start(choice, openings, new Script(plan, loop.mirror.command.length));
      return loop.records.count;
    });
    await this.until(() => !loop.driver && loop.mirror.isFlat);
    this.requireUninterrupted(openings);
    return { first, count: loop.records.count - first };
  }

  async passFrames(count: number): Promise<RecordSpan> {
    const first = this.loop.records.count;
    await this.until(() => this.loop.records.count >= first + count);
    return { first, count };
  }

  async useCalibration(build: CalibrationBuild): Promise<void> {
    const next = {
      modes: build.modes,
      reconstructor: await this.load(build.reconstructor),
      integrator: await this.load(build.integrator),
    };
    await this.betweenFrames(async () => {
      if (this.loop.driver) throw new Error('the loop is closed; open it first');
      const old = this.calibrated;
      this.calibrated = next;
      this.loop.reconstructor = next.reconstructor;
      await Promise.all([old?.reconstructor.release(), old?.integrator.release()]);
    });
  }

  /** The history and the accumulated command carry over. Returns the first frame of the new policy. */
  async usePolicy(build: PolicyBuild, version: number): Promise<number> {
    const controller = new PolicyController(
      build.leak,
      build.history,
      await this.load(build.recall),
      await this.load(build.act),
    );
    const fresh = build.reconstructor === 'same' ? undefined : await this.load(build.reconstructor);
    return this.betweenFrames(async () => {
      const { loop, policy: old } = this;
      const reconstructor = fresh ?? old!.reconstructor;
      this.policy = { controller, reconstructor };
      loop.policyVersion = version;
      if (old && loop.reconstructor === old.reconstructor) loop.reconstructor = reconstructor;
      if (old && loop.driver === old.controller) await loop.drive(controller);
      this.staged.push(
        async () => void (await Promise.all([old?.controller.release(), fresh && old?.reconstructor.release()])),
      );
      return loop.record.frame + 1;
    });
  }

  private async start(choice: Choice, openings: number, script?: Script): Promise<void> {
    this.requireUninterrupted(openings);
    const ownReconstructor =
      choice.name === 'policy' || (choice.name === 'integrator' && choice.reconstructor === 'learned');
    const controller = this.controllerFor(choice, script);
    this.loop.reconstructor = ownReconstructor ? this.livePolicy().reconstructor : this.calibrated?.reconstructor;
    await this.loop.drive(controller, script);
  }

  private controllerFor(choice: Choice, script?: Script): Controller {
    const { delayFrames } = this.options.bench.description;
    switch (choice.name) {
      case 'pokes':
        return pokes(choice.shapes, choice.framesEach);
      case 'expert':
        return expert(choice.gain, choice.leak, () => script!.turbulence(delayFrames), this.loop.mirror.channels.loop);
      case 'policy':
        return this.livePolicy().controller;
      case 'integrator':
        if (!this.calibrated) throw new Error('the bench is not calibrated');
        return integrator(this.calibrated.integrator, this.calibrated.modes, choice.settings);
    }
  }

  private livePolicy(): NonNullable<LoopControl['policy']> {
    if (!this.policy) throw new Error('there is no policy yet');
    return this.policy;
  }

  private requireUninterrupted(openings: number): void {
    if (this.state.loop === 'tripped')
      throw new Error(`the loop has tripped, because ${this.state.reason}; call loop.reset`);
    if (this.stopping || openings !== Atomics.load(this.options.openings, 0))
      throw new Error('the loop was opened meanwhile');
  }

  private async heedOpening(): Promise<void> {
    const openings = Atomics.load(this.options.openings, 0);
    if (openings === this.openingsSeen && !this.stopping) return;
    this.openingsSeen = openings;
    await this.loop.drive(undefined);
    if (this.state.loop === 'closed') this.enter({ loop: 'open' });
  }

  private enter(state: LoopState): void {
    this.state = state;
    this.options.onState(state);
  }

  /** The session is built on another thread; its slow first run is spent in a frame's slack. */
  private async load<In extends string, Out extends string>(
    recording: Recording<In, Out>,
  ): Promise<Executable<In, Out>> {
    const executable = await this.options.engine.load(recording);
    await this.betweenFrames(() => executable.warm());
    return executable;
  }

  private betweenFrames<Result>(change: () => Result | Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.staged.push(() => Promise.resolve().then(change).then(resolve, reject));
    });
  }

  private until(isDone: () => boolean): Promise<void> {
    return new Promise((resolve) => this.waiting.push({ isDone, resolve }));
  }
}
