// The system as an operator sees it: what may be asked of it in each state, and what it reports.
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Ring } from '../hal/index.js';
import { policyId } from '../learning/index.js';
import type { ControllerName, Status, StreamName } from '../protocol/index.js';
import type { Choice } from '../rtc/index.js';
import type { Config } from './config-schema.js';
import { InputError, Refusal } from './errors.js';
import { Monitor } from './monitor.js';
import { runBootstrap, runCalibration, storedBootstrap, storedCalibration } from './preparation.js';
import type { Operation } from './procedures/operation.js';
import { Rig } from './rig.js';
import { ServedLearning } from './served-learning.js';
import type { Store } from './store.js';

const STREHL_FRAMES = 500;

export interface Snapshot {
  frame: number;
  shape: number[];
  values: Float32Array;
}

export class Service extends EventEmitter<{ progress: [name: string, fraction: number]; idle: [] }> {
  readonly monitor: Monitor;
  /** Resolves if the bench is lost. */
  readonly died: Promise<Error>;
  private readonly rig: Rig;
  private controller: ControllerName;
  private learning: ServedLearning | undefined;
  private closing: { cancel: AbortController; done: Promise<void> } | undefined;
  private progress: Status['operation'] = null;
  private reacquisitions = 0;
  private isStopping = false;

  constructor(
    private readonly config: Config,
    private readonly store: Store,
    private readonly log: Logger,
  ) {
    super();
    if (config.simulator.sensor.kind === 'ideal') {
      throw new InputError('simulator.sensor.kind "ideal" reads the truth, and is only for `pclb run`');
    }
    this.controller = config.loop.controller;
    this.rig = new Rig(config);
    this.monitor = new Monitor(this.rig.records);
    this.died = this.rig.died;
    this.rig.on('state', (state) =>
      log[state.loop === 'tripped' ? 'error' : 'info'](state, `the loop is ${state.loop}`),
    );
    this.rig.on('verdict', (verdict, frame) => {
      if (verdict.kind === 'lostLock') this.reacquisitions++;
      if (verdict.kind === 'lostLock') log.warn({ frame }, `seeking lock from a flat mirror: ${verdict.reason}`);
      if (verdict.kind === 'rolledBack') log.info({ frame }, `rolled back a new policy: ${verdict.reason}`);
    });
    if (config.bench.clock === 'lockstep') void this.keepFramesComing();
  }

  /** Whether the loop is closed, or could be at once. */
  get isReady(): boolean {
    return !this.closing && this.rig.state.loop !== 'tripped' && this.isPreparedFor(this.controller);
  }

  status(): Status {
    const { rig } = this;
    const { frame } = rig;
    const { frames, residual, latencyUs = null } = this.monitor.lastSecond();
    const isLearning = this.config.training.enabled && this.controller === 'policy' && rig.state.loop === 'closed';
    return {
      loop: rig.state.loop,
      reason: rig.state.loop === 'tripped' ? rig.state.reason : null,
      controller: this.controller,
      policy: this.learning && rig.policy ? policyId(rig.policy) : null,
      calibration: rig.calibration?.id ?? null,
      operation: this.progress,
      frame,
      framesMissed: this.monitor.framesMissed,
      framesPerS: frames,
      strehl: rig.backend.science.strehl(frame - STREHL_FRAMES + 1, frame) ?? null,
      residualNm: residual === undefined ? null : residual * rig.bench.mirror.unitNm,
      latencyUs,
      scheduling: rig.scheduling,
      training: { running: isLearning, swaps: 0, refusals: 0, rollbacks: 0, ...this.learning?.counts },
      reacquisitions: this.reacquisitions,
    };
  }

  newest(stream: StreamName): Snapshot | undefined {
    const { records, telemetry, bench } = this.rig;
    const index = records.count - 1;
    if (index < 0) return undefined;
    const across = bench.mirror.geometry.actuatorsAcross;
    const view =
      stream === 'sensor' ? new Ring(telemetry.frames).vector(index, 'pixels') : records.vector(index, stream);
    return {
      frame: records.scalar(index, 'frame'),
      shape: stream === 'sensor' ? bench.camera.shape : [across, across],
      values: view.slice(),
    };
  }

  /** First calibrates and bootstraps, if the store has neither. A second call joins the first. */
  async closeLoop(): Promise<void> {
    const { state } = this.rig;
    if (state.loop === 'tripped') throw new Refusal(`the loop has tripped, because ${state.reason}; call loop.reset`);
    if (this.isStopping) throw new Refusal('the server is shutting down');
    if (state.loop === 'closed' && !this.closing) return;
    const cancel = new AbortController();
    this.closing ??= { cancel, done: this.prepareAndClose(cancel.signal) };
    await this.closing.done;
  }

  async openLoop(): Promise<void> {
    const { closing } = this;
    closing?.cancel.abort();
    await this.rig.open();
    await closing?.done.catch(() => undefined);
  }

  resetLoop(): Promise<void> {
    return this.rig.reset();
  }

  async selectController(name: ControllerName): Promise<void> {
    if (this.closing) throw new Refusal('the loop is being prepared; wait for it, or cancel with loop.open');
    const isClosed = this.rig.state.loop === 'closed';
    if (isClosed && !this.isPreparedFor(name)) {
      throw new Refusal('there is no policy yet; call loop.open, controller.select and loop.close to bootstrap one');
    }
    if (isClosed && name !== this.controller) await this.rig.close(this.choiceOf(name));
    this.controller = name;
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    const { closing } = this;
    closing?.cancel.abort();
    this.monitor.stop();
    // The mirror first: nothing else may delay it.
    await this.rig.stop();
    await closing?.done.catch(() => undefined);
    await this.learning?.stop();
  }

  private needsPolicy(controller: ControllerName): boolean {
    return controller === 'policy' || this.config.reconstructor.kind === 'learned';
  }

  private isPreparedFor(controller: ControllerName): boolean {
    return this.rig.calibration !== undefined && (this.learning !== undefined || !this.needsPolicy(controller));
  }

  private choiceOf(name: ControllerName): Choice {
    if (name === 'policy') return { name };
    return { name, settings: this.config.integrator, reconstructor: this.needsPolicy(name) ? 'learned' : 'linear' };
  }

  private async prepareAndClose(signal: AbortSignal): Promise<void> {
    const { rig, store, config } = this;
    const report: Operation['report'] = (name, fraction) => {
      this.progress = { name, fraction };
      this.emit('progress', name, fraction);
    };
    try {
      if (!rig.calibration) {
        await rig.useCalibration(
          (await storedCalibration(config, store)) ?? (await runCalibration(rig, store, { signal, report })),
        );
      }
      if (!this.learning) {
        let pretrained = await storedBootstrap(config, store);
        if (this.needsPolicy(this.controller)) pretrained ??= await runBootstrap(rig, store, { signal, report });
        if (pretrained) this.learning = await ServedLearning.begin(rig, store, this.log, pretrained);
      }
      await rig.selectSource('sky');
      signal.throwIfAborted();
      await rig.close(this.choiceOf(this.controller));
    } catch (error) {
      throw signal.aborted ? new Refusal('the loop was opened before it had closed') : error;
    } finally {
      this.closing = undefined;
      this.progress = null;
      this.emit('idle');
    }
  }

  /** A lockstep bench runs only while it is asked to. Procedures and the trainer ask for themselves. */
  private async keepFramesComing(): Promise<void> {
    while (!this.isStopping) {
      const isIdle = !this.closing && !(this.learning && this.config.training.enabled);
      await (isIdle ? this.rig.passFrames(50).catch(() => sleep(100)) : sleep(100));
    }
  }
}
