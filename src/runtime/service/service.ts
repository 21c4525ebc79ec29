// The system as an operator sees it: its parts, its start and its end, and what it reports.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';

import { policyId } from '../../learning/index.js';
import type { Status } from '../../protocol/index.js';
import { isSimulated } from '../bench-description.js';
import type { Config } from '../config-schema.js';
import { InputError } from '../errors.js';
import { Monitor } from '../monitor.js';

import type { Operation } from '../procedures/operation.js';
import { Rig } from '../rig.js';
import { Calibrations } from '../store/calibrations.js';
import { Policies } from '../store/policies.js';
import { Recordings } from '../store/recordings.js';
import type { Store } from '../store/store.js';
import { Additions } from './additions.js';
import { Bulletin } from './bulletin.js';
import { CalibrationDesk } from './calibration-desk.js';
import { Comparisons } from './comparisons.js';
import type { Desk } from './desk.js';
import { Driving } from './driving.js';
import { LiveSettings } from './live-settings.js';
import { Operations } from './operations.js';
import { PolicyDesk } from './policy-desk.js';
import { RecordingDesk } from './recording-desk.js';
import { Scorekeeper } from './scorekeeper.js';
import { Session } from './session.js';
import { Shadow } from './shadow.js';
import { prepare, restore } from './start-up.js';
import { Training } from './training.js';
import { Views } from './views.js';

const STREHL_FRAMES = 500;
const LOCKSTEP_FRAMES = 50;
const GAINS_EVERY_MS = 250;
const SCORES_EVERY_MS = 10_000;

export class Service {
  readonly desk: Desk;
  readonly monitor: Monitor;
  readonly additions: Additions;
  readonly policies: PolicyDesk;
  readonly calibrations: CalibrationDesk;
  readonly recordings: RecordingDesk;
  readonly shadow: Shadow;
  readonly views: Views;
  readonly driving: Driving;
  readonly comparisons: Comparisons;
  readonly settings: LiveSettings;
  readonly scores: Scorekeeper;
  /** The client in control. The server keeps it up. */
  operator: string | null = null;
  isStopping = false;
  private readonly training: Training;
  private readonly scoreTimer = setInterval(
    () => void this.scores.store().catch(() => undefined),
    SCORES_EVERY_MS,
  ).unref();
  // A loop that has gone says so itself.
  private readonly gainTimer = setInterval(
    () => void this.desk.rig.dithering.review().catch(() => undefined),
    GAINS_EVERY_MS,
  ).unref();
  private reacquisitions = 0;

  constructor(config: Config, store: Store, log: Logger) {
    if (config.simulator.sensor.kind === 'ideal') {
      throw new InputError(
        'simulator.sensor.kind "ideal" reads the truth, and is only for `pclb run --controller ideal`',
      );
    }
    const [rig, bulletin] = [new Rig(config), new Bulletin(log)];
    store.onDamage = (message) => bulletin.alarm(message);
    const desk = (this.desk = {
      rig,
      store,
      bulletin,
      calibrations: new Calibrations(store, rig.backend.description),
      policies: new Policies(store),
      recordings: new Recordings(store),
      operations: new Operations(rig, bulletin),
      session: new Session(rig, store, bulletin),
    });
    this.monitor = new Monitor(rig.records);
    this.scores = new Scorekeeper(desk, this.monitor);
    this.training = new Training(desk);
    this.additions = new Additions(desk);
    this.policies = new PolicyDesk(
      desk,
      this.training,
      this.additions,
      () => rig.state.loop === 'closed' && this.driving.controller === 'policy',
    );
    this.recordings = new RecordingDesk(desk);
    this.shadow = new Shadow(desk, this.policies);
    this.views = new Views(rig, this.monitor, this.shadow);
    this.calibrations = new CalibrationDesk(desk, this.additions, () =>
      Promise.all([this.training.leave(), this.shadow.end(), this.recordings.end('another calibration was applied')]),
    );
    this.driving = new Driving(desk);
    this.comparisons = new Comparisons(desk, this.driving, this.policies, this.training);
    this.settings = new LiveSettings(desk, this.driving, this.training);
    this.announceLoop();
    if (config.bench.clock === 'lockstep') void this.keepFramesComing();
  }

  /** Whether the loop is closed, or could be at once. */
  get isReady(): boolean {
    const { rig, operations, session } = this.desk;
    const isPrepared =
      rig.benchState.armed &&
      !rig.benchState.problem &&
      rig.calibration !== undefined &&
      (session.policy !== undefined || !this.driving.needsPolicy());
    return rig.state.loop === 'closed' || (rig.state.loop === 'open' && !operations.progress && isPrepared);
  }

  /** Goes on from the store. With `loop.autoStart` the simulator also makes what is lacking, and closes the loop. */
  start(): Promise<void> {
    const { rig, operations } = this.desk;
    const autoStart = rig.config.loop.autoStart && isSimulated(rig.config);
    const task = async (operation: Operation): Promise<void> => {
      await restore(this.desk, this.policies);
      if (!autoStart) return;
      await prepare(this.desk, this, operation);
      await rig.close(this.driving.choiceOf(), operation.signal);
    };
    return operations.run('start', task, !autoStart);
  }

  status(): Status {
    const { rig, session, operations, bulletin } = this.desk;
    const { frame } = rig;
    const { frames, delivered, residual, latencyUs = null } = this.monitor.lastSecond();
    return {
      loop: rig.state.loop,
      reason: rig.state.loop === 'tripped' ? rig.state.reason : null,
      controller: this.driving.controller,
      armed: rig.benchState.armed,
      benchProblem: rig.benchState.problem,
      source: rig.light.current?.name ?? null,
      awaitedSource: rig.light.awaited ?? null,
      policy: session.policy && rig.policy ? policyId(rig.policy) : null,
      pinned: session.isPinned,
      calibration: rig.calibration?.id ?? null,
      operation: operations.progress,
      operator: this.operator,
      frame,
      framesMissed: this.monitor.framesMissed,
      framesPerS: frames,
      realTimeFactor: delivered / rig.bench.frameRateHz,
      strehl: frames > 0 ? (rig.backend.science.strehl(frame - STREHL_FRAMES + 1, frame) ?? null) : null,
      residualNm: residual === undefined ? null : residual * rig.bench.mirror.unitNm,
      opticalGain: rig.state.loop === 'closed' ? rig.dithering.opticalGain : null,
      flexurePitches: rig.policy?.reconstructor?.description.flexurePitches ?? null,
      latencyUs,
      scheduling: rig.scheduling,
      training: this.training.status,
      reacquisitions: this.reacquisitions,
      additions: this.additions.present,
      shadow: this.shadow.score,
      recording: this.recordings.status,
      alarm: bulletin.alarms.at(0) ?? null,
    };
  }

  async stop(): Promise<void> {
    const { rig, operations } = this.desk;
    this.isStopping = true;
    this.monitor.stop();
    clearInterval(this.scoreTimer);
    clearInterval(this.gainTimer);
    // The mirror first: nothing else may delay it.
    await rig.stop();
    await operations.inTurn(() => undefined);
    await operations.ended();
    await Promise.all([this.training.stop(), this.shadow.end(), this.recordings.finish()]);
    await this.scores.store();
  }

  private announceLoop(): void {
    const { rig, bulletin } = this.desk;
    rig.on('state', (state) => {
      const reason = state.loop === 'tripped' ? state.reason : null;
      bulletin.post({ kind: 'state', loop: state.loop, reason });
      if (reason) bulletin.alarm(`the loop has tripped, because ${reason}`, 'each time');
      else bulletin.log.info(`the loop is ${state.loop}`);
    });
    rig.on('bench', ({ armed, problem }) => {
      if (problem) bulletin.alarm(problem);
      else if (!this.isStopping) bulletin.log.info(`the mirror is ${armed ? 'armed' : 'not armed'}`);
    });
    rig.light.on('asked', (source) => {
      bulletin.log.warn(`waiting for the light to be switched to ${source}, and for source.confirm`);
      bulletin.post({ kind: 'prompt', source });
    });
    rig.on('policy', (policy) => bulletin.post({ kind: 'policy', id: policyId(policy), rolledBack: null }));
    rig.on('verdict', (verdict, frame) => {
      if (verdict.kind === 'lostLock') {
        this.reacquisitions++;
        bulletin.alarm(`seeking lock from a flat mirror: ${verdict.reason}`);
      } else if (verdict.kind === 'rolledBack') {
        bulletin.log.info({ frame }, `rolled back a new policy: ${verdict.reason}`);
        bulletin.post({
          kind: 'policy',
          id: policyId(rig.policy!),
          rolledBack: verdict.isBlameless ? null : verdict.reason,
        });
      }
    });
  }

  /** A lockstep bench runs only while it is asked to. Here that is no faster than real time; a procedure asks for itself. */
  private async keepFramesComing(): Promise<void> {
    const { rig, operations } = this.desk;
    while (!this.isStopping) {
      const frames = !operations.progress && rig.passFrames(LOCKSTEP_FRAMES).catch(() => undefined);
      await Promise.all([frames, sleep((1000 * LOCKSTEP_FRAMES) / rig.bench.frameRateHz)]);
    }
  }
}
