// The loop's state machine, on the loop's thread. Every change is staged and takes effect between two frames.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine, Executable, Recording } from '../compute/index.js';
import type { Bench } from '../hal/index.js';
import type { CalibrationBuild, PolicyBuild } from './builds.js';
import { type Controller, expert, integrator, type IntegratorInput, pokes, PolicyController } from './controllers.js';
import { Loop, type Reconstructor } from './loop.js';
import { PolicySlot } from './policy-slot.js';
import type { RecordSpan, SharedTelemetry } from './records.js';
import { Script, type ScriptPlan } from './script.js';
import type { IntegratorSettings, SupervisionSettings } from './settings.js';
import { Supervisor, type Verdict } from './supervisor.js';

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
  supervision: SupervisionSettings;
  onState(state: LoopState): void;
  onVerdict(verdict: Verdict, frame: number): void;
}

export class LoopControl {
  private readonly loop: Loop;
  private state: LoopState = { loop: 'open' };
  private calibrated:
    { modes: number; reconstructor: Reconstructor; integrator: Executable<IntegratorInput, 'action'> } | undefined;
  private readonly policies: PolicySlot;
  private readonly supervisor: Supervisor;
  /** While lock is being sought again: the frames of flat mirror still to wait. */
  private restFrames: number | undefined;
  private readonly staged: (() => Promise<void>)[] = [];
  /** Callers waiting on frames. A lockstep loop runs only while there is one. */
  private readonly waiting = new Set<{ isDone(): boolean; resolve(): void }>();
  private openingsSeen: number;
  private stopping = false;

  constructor(private readonly options: LoopControlOptions) {
    this.loop = new Loop(options.bench, options.telemetry, (reason) => this.enter({ loop: 'tripped', reason }));
    this.policies = new PolicySlot(this.loop, (task) => this.staged.push(task));
    this.supervisor = new Supervisor(options.supervision, options.bench.description.mirror);
    this.openingsSeen = Atomics.load(options.openings, 0);
  }

  /** Returns after `stop`, with the mirror flat. */
  async run(): Promise<void> {
    const { loop } = this;
    const freeRunning = this.options.bench.description.clock === 'realtime';
    while (!this.stopping || loop.driver || !loop.mirror.isFlat) {
      const paused = !freeRunning && this.waiting.size === 0;
      const handled = paused ? await sleep(1, false) : await loop.step();
      // In lockstep a frame that is slow to come must not change the result.
      if (!handled && this.state.loop !== 'closed' && (freeRunning || paused || this.stopping))
        loop.relaxWithoutFrame();
      if (handled) await this.supervise();
      await this.heedOpening();
      // One a frame, so that their cost never adds up to a miss.
      if (this.staged.length > 0) await this.staged.shift()!();
      for (const caller of this.waiting) if (caller.isDone() && this.waiting.delete(caller)) caller.resolve();
    }
  }

  stop(): void {
    this.stopping = true;
  }

  /** Closes the loop, or changes its controller. Returns the first frame that it applies to. */
  close(choice: Choice, openings: number): Promise<number> {
    return this.betweenFrames(async () => {
      await this.start(choice, openings);
      this.restFrames = undefined;
      this.supervisor.restart();
      this.enter({ loop: 'closed' });
      return this.loop.record.frame + 1;
    });
  }

  /** Resolves once an opening has been heeded and the mirror is flat. */
  async flattened(): Promise<void> {
    await this.betweenFrames(() => undefined);
    while (this.state.loop !== 'closed' && !this.loop.driver && !this.loop.mirror.isFlat)
      await this.betweenFrames(() => undefined);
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
      this.requireOpen();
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
      this.requireOpen();
      const old = this.calibrated;
      this.calibrated = next;
      this.loop.reconstructor = next.reconstructor;
      await Promise.all([old?.reconstructor.release(), old?.integrator.release()]);
    });
  }

  /** Returns the first frame of the new policy. One on trial gets a verdict: `kept` or `rolledBack`. */
  async usePolicy(build: PolicyBuild, version: number, onTrial: boolean): Promise<number> {
    const controller = new PolicyController(
      build.leak,
      build.history,
      await this.load(build.recall),
      await this.load(build.act),
    );
    const fresh = build.reconstructor === 'same' ? undefined : await this.load(build.reconstructor);
    return this.betweenFrames(async () => {
      const { policies, supervisor } = this;
      await policies.install({ controller, reconstructor: fresh ?? policies.live.reconstructor, version });
      if (onTrial) {
        supervisor.beginTrial();
      } else {
        supervisor.abandonTrial();
        policies.keep();
      }
      return this.loop.record.frame + 1;
    });
  }

  private async supervise(): Promise<void> {
    const { loop, policies } = this;
    if (!this.options.supervision.enabled) return;
    if (this.restFrames !== undefined) return this.seekLock(this.restFrames);
    if (this.state.loop !== 'closed' || loop.driver?.name !== 'policy') {
      // The operator may have stepped in because of it, so an unproven policy is not what the loop closes with next.
      return policies.isOnTrial ? this.rollBack('its trial was interrupted') : undefined;
    }
    const verdict = this.supervisor.judge(loop.record);
    if (!verdict) return;
    if (verdict.kind === 'rolledBack') return this.rollBack(verdict.reason);
    if (verdict.kind === 'kept') {
      policies.keep();
    } else {
      if (policies.isOnTrial) await this.rollBack(verdict.reason);
      // Long enough for the ramp to leave the policy's history.
      this.restFrames = policies.live.controller.historyFrames;
      await loop.drive(undefined);
    }
    this.options.onVerdict(verdict, loop.record.frame);
  }

  private async rollBack(reason: string): Promise<void> {
    this.supervisor.abandonTrial();
    await this.policies.rollBack();
    this.options.onVerdict({ kind: 'rolledBack', reason }, this.loop.record.frame);
  }

  private async seekLock(restFrames: number): Promise<void> {
    if (!this.loop.mirror.isFlat) return;
    this.restFrames = restFrames > 0 ? restFrames - 1 : undefined;
    if (this.restFrames !== undefined) return;
    this.supervisor.restart();
    await this.loop.drive(this.policies.live.controller);
  }

  private async start(choice: Choice, openings: number, script?: Script): Promise<void> {
    this.requireUninterrupted(openings);
    const ownReconstructor =
      choice.name === 'policy' || (choice.name === 'integrator' && choice.reconstructor === 'learned');
    const controller = this.controllerFor(choice, script);
    this.loop.reconstructor = ownReconstructor ? this.policies.live.reconstructor : this.calibrated?.reconstructor;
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
        return this.policies.live.controller;
      case 'integrator':
        if (!this.calibrated) throw new Error('the bench is not calibrated');
        return integrator(this.calibrated.integrator, this.calibrated.modes, choice.settings);
    }
  }

  private requireOpen(): void {
    if (this.loop.driver || this.state.loop === 'closed') throw new Error('the loop is closed; open it first');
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
    this.restFrames = undefined;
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
    return new Promise((resolve) => this.waiting.add({ isDone, resolve }));
  }
}
