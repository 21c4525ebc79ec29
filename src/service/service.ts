// The system as an operator sees it: its parts, its start and its end, and what it reports.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { type Config, isSimulated } from '../config/index.js';
import { SELECTABLE } from '../controllers/index.js';
import { InputError } from '../errors.js';
import { policyId } from '../learning/index.js';
import type { Operation } from '../procedures/index.js';
import type { Status } from '../protocol/index.js';
import { Calibrations, Policies, Recordings, type Store } from '../store/index.js';
import { System } from '../system/index.js';
import { backgroundTimes } from '../threads/index.js';
import { CalibrationService } from './calibrations.js';
import { Comparisons } from './comparisons.js';
import type { Context } from './context.js';
import { EventLog } from './events.js';
import { LoopService } from './loop.js';
import { Monitor } from './monitor.js';
import { Offsets } from './offsets.js';
import { Operations } from './operations.js';
import { Pace } from './pace.js';
import { PolicyService } from './policies.js';
import { PolicyScores } from './policy-scores.js';
import { RecordingService } from './recordings.js';
import { Session } from './session.js';
import { LiveSettings } from './settings.js';
import { Shadow } from './shadow.js';
import { prepare, restore } from './start-up.js';
import { LOOK_EVERY_MS, Starvation } from './starvation.js';
import { Streams } from './streams.js';
import { Training } from './training.js';

const STREHL_FRAMES = 500;
const LOCKSTEP_FRAMES = 50;
const GAINS_EVERY_MS = 250;
const SCORES_EVERY_MS = 10_000;

// What fails here, a loop that has gone or a full disk, raises its own alarm.
const every = (ms: number, task: () => Promise<void>) =>
  setInterval(() => void task().catch(() => undefined), ms).unref();

export class Service {
  readonly context: Context;
  readonly monitor: Monitor;
  readonly offsets: Offsets;
  readonly policies: PolicyService;
  readonly calibrations: CalibrationService;
  readonly recordings: RecordingService;
  readonly shadow: Shadow;
  readonly streams: Streams;
  readonly loopService: LoopService;
  readonly comparisons: Comparisons;
  readonly settings: LiveSettings;
  readonly scores: PolicyScores;
  /** The client in control. The server keeps it up. */
  operator: string | null = null;
  isStopping = false;
  private readonly pace: Pace;
  private readonly starvation: Starvation;
  private readonly training: Training;
  private readonly timers = [
    every(SCORES_EVERY_MS, () => this.scores.store()),
    every(GAINS_EVERY_MS, () => this.context.system.dithering.review()),
    every(LOOK_EVERY_MS, async () => this.starvation.look(backgroundTimes())),
  ];
  private reacquisitions = 0;

  constructor(config: Config, store: Store, log: Logger) {
    if (config.simulator.sensor.kind === 'ideal') {
      throw new InputError(
        'simulator.sensor.kind "ideal" reads the truth, and is only for `pclb run --controller ideal`',
      );
    }
    const [system, events] = [new System(config), new EventLog(log)];
    store.onDamage = (message) => events.alarm(message);
    const context = (this.context = {
      system,
      loop: system.loop,
      store,
      events,
      calibrations: new Calibrations(store, system.describedBench),
      policies: new Policies(store),
      recordings: new Recordings(store),
      operations: new Operations(system.loop, events),
      session: new Session(system, store, events),
    });
    const isScheduled = isSimulated(system.config) && system.bench.clock === 'realtime';
    this.monitor = new Monitor(system.loop.records, isScheduled ? system.bench.frameRateHz : undefined);
    this.pace = new Pace(this.monitor, system.bench, events);
    this.starvation = new Starvation(events);
    this.scores = new PolicyScores(context, this.monitor);
    this.training = new Training(context);
    this.offsets = new Offsets(context);
    const isOnPolicy = (): boolean => system.loop.isClosed && this.loopService.controller === 'policy';
    this.policies = new PolicyService(context, this.training, this.offsets, isOnPolicy);
    this.recordings = new RecordingService(context);
    this.shadow = new Shadow(context, this.policies);
    this.streams = new Streams(system, this.monitor, this.shadow);
    this.calibrations = new CalibrationService(context, this.offsets, () =>
      Promise.all([this.training.leave(), this.shadow.end(), this.recordings.end('another calibration was applied')]),
    );
    this.loopService = new LoopService(context, () => restore(context, this.policies));
    this.comparisons = new Comparisons(context, this.loopService, this.policies, this.training);
    this.settings = new LiveSettings(context, this.loopService, this.training);
    this.announceLoop();
    if (config.bench.clock === 'lockstep') void this.keepFramesComing();
  }

  /** Whether the loop is closed, or could be at once. */
  get isReady(): boolean {
    const { system, loop, operations, session } = this.context;
    const isPrepared =
      loop.benchState.armed &&
      !loop.benchState.problem &&
      system.calibration !== undefined &&
      (session.policy !== undefined || !this.loopService.needsPolicy());
    return loop.isClosed || (loop.state.loop === 'open' && !operations.progress && isPrepared);
  }

  /** Goes on from the store. With `loop.autoStart` the simulator also makes what is lacking, and closes the loop. */
  start(): Promise<void> {
    const { system, loop, operations } = this.context;
    const autoStart = system.config.loop.autoStart && isSimulated(system.config);
    const task = async (operation: Operation): Promise<void> => {
      await restore(this.context, this.policies);
      if (!autoStart) return;
      await prepare(this.context, this, operation);
      await loop.close(this.loopService.choiceOf(), operation.signal);
    };
    return operations.run('start', task, !autoStart);
  }

  status(): Status {
    const { system, loop, session, operations, events } = this.context;
    const { frame } = loop;
    const { frames, delivered, residual, latencyUs = null } = this.monitor.lastSecond();
    return {
      loop: loop.state.loop,
      reason: loop.state.loop === 'tripped' ? loop.state.reason : null,
      controller: this.loopService.controller,
      controllers: SELECTABLE,
      armed: loop.benchState.armed,
      mirror: loop.mirror,
      benchProblem: loop.benchState.problem,
      source: system.light.current?.name ?? null,
      awaitedSource: system.light.awaited ?? null,
      policy: session.policy && system.policy.current ? policyId(system.policy.current) : null,
      pinned: session.isPinned,
      calibration: system.calibration?.id ?? null,
      operation: operations.progress,
      operator: this.operator,
      frame,
      framesMissed: this.monitor.framesMissed,
      framesSlipped: this.monitor.framesSlipped,
      keepsUp: this.pace.keepsUp,
      framesPerS: frames,
      realTimeFactor: delivered / system.bench.frameRateHz,
      strehl: frames > 0 ? (system.science.strehl(frame - STREHL_FRAMES + 1, frame) ?? null) : null,
      residualNm: residual === undefined ? null : residual * system.bench.mirror.unitNm,
      opticalGain: loop.isClosed ? system.dithering.opticalGain : null,
      flexurePitches: system.policy.current?.reconstructor?.description.flexurePitches ?? null,
      latencyUs,
      scheduling: loop.scheduling,
      training: { ...this.training.status, ...this.starvation.status },
      reacquisitions: this.reacquisitions,
      additions: this.offsets.present,
      shadow: this.shadow.score,
      recording: this.recordings.status,
      alarm: events.alarms.at(0) ?? null,
    };
  }

  async stop(): Promise<void> {
    const { system, operations } = this.context;
    this.isStopping = true;
    this.monitor.stop();
    this.timers.forEach(clearInterval);
    // The mirror first: nothing else may delay it.
    await system.stop();
    await operations.inTurn(() => undefined);
    await operations.ended();
    await Promise.all([this.training.stop(), this.shadow.end(), this.recordings.finish()]);
    await this.scores.store();
  }

  private announceLoop(): void {
    const { system, loop, events } = this.context;
    loop.on('state', (state) => {
      const reason = state.loop === 'tripped' ? state.reason : null;
      events.post({ kind: 'state', loop: state.loop, reason });
      if (reason) events.alarm(`the loop has tripped, because ${reason}`, 'each time');
      else events.log.info(`the loop is ${state.loop}`);
    });
    loop.on('bench', ({ armed, problem }) => {
      if (problem) events.alarm(problem);
      else if (!this.isStopping) events.log.info(`the mirror is ${armed ? 'armed' : 'not armed'}`);
    });
    system.light.on('asked', (source) => {
      events.log.warn(`waiting for the light to be switched to ${source}, and for source.confirm`);
      events.post({ kind: 'prompt', source });
    });
    system.policy.on('changed', (policy) => events.post({ kind: 'policy', id: policyId(policy), rolledBack: null }));
    loop.on('verdict', (verdict, frame) => {
      if (verdict.kind === 'lostLock') {
        this.reacquisitions++;
        events.alarm(`seeking lock from a flat mirror: ${verdict.reason}`);
      } else if (verdict.kind === 'rolledBack') {
        events.log.info({ frame }, `rolled back a new policy: ${verdict.reason}`);
        const rolledBack = verdict.isBlameless ? null : verdict.reason;
        events.post({ kind: 'policy', id: policyId(system.policy.current!), rolledBack });
      }
    });
  }

  /** A lockstep bench runs only while it is asked to. Here that is no faster than real time; a procedure asks for itself. */
  private async keepFramesComing(): Promise<void> {
    const { system, loop, operations } = this.context;
    while (!this.isStopping) {
      const frames = !operations.progress && loop.call.passFrames(LOCKSTEP_FRAMES).catch(() => undefined);
      await Promise.all([frames, sleep((1000 * LOCKSTEP_FRAMES) / system.bench.frameRateHz)]);
    }
  }
}
