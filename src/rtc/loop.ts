// The frame path. It knows one reconstructor and one controller at a time; `LoopControl` chooses them.
import { setImmediate as yieldToEvents, setTimeout as sleep } from 'node:timers/promises';
import { type Executable, norm } from '../compute/index.js';
import { type Controller, CONTROLLERS, History, type Observation } from '../controllers/index.js';
import { type Bench, type Frame, nowUs } from '../hal/index.js';
import { Background } from './background.js';
import { Dither } from './dither.js';
import { allFinite, GuardedMirror, Trip } from './guard/guarded-mirror.js';
import type { Interlock } from './guard/interlock.js';
import { LightMeter } from './guard/light-meter.js';
import { Watchdog } from './guard/watchdog.js';
import { Ramp } from './ramp.js';
import type { ReconstructionOutput } from './reconstruction.js';
import { type LoopRecord, type SharedTelemetry, Telemetry } from './records.js';
import type { Script } from './script.js';
import type { GuardSettings } from './settings.js';

// While blocked on the camera the thread hears nothing, so it looks up this often.
const WAIT_MS = 2;
const OVERSTAYED_MS = 50;

export type Reconstructor = Executable<'pixels', ReconstructionOutput>;

export interface LoopSetup {
  bench: Bench;
  telemetry: SharedTelemetry;
  guard: GuardSettings;
  /** The shape that the mirror has now. */
  flat: Float32Array;
  interlock: Interlock;
}

export class Loop {
  reconstructor: Reconstructor | undefined;
  /** Frames that no controller acts on are then not reconstructed. */
  skipsIdleFrames = false;
  readonly background: Background;
  readonly mirror: GuardedMirror;
  readonly watchdog: Watchdog;
  meter: LightMeter;
  readonly dither: Dither;
  /** The `shape` that the loop is to leave, and what the sensor reads of it, which is added to every observation. */
  readonly setpoint: Record<keyof Observation | 'shape', Ramp>;
  readonly history: History;
  readonly telemetry: Telemetry;
  /** The record of the last frame. */
  readonly record: LoopRecord;
  private readonly bench: Bench;
  private readonly interlock: Interlock;
  private readonly nothing: Observation;
  private controller: Controller | undefined;
  private script: Script | undefined;
  /** When the mirror was last written to without a frame. */
  private relaxedUs = 0;
  /** How long the camera last took to give nothing. */
  private waitedMs = 0;

  constructor(
    { bench, interlock, telemetry, guard, flat }: LoopSetup,
    private readonly onTrip: (trip: Trip) => void,
  ) {
    const zeros = new Float32Array(flat.length);
    this.bench = bench;
    this.interlock = interlock;
    this.background = new Background(bench.description.mirror, flat);
    this.mirror = new GuardedMirror(interlock, bench.description.mirror, this.background.sum);
    this.watchdog = new Watchdog(guard, bench.description);
    this.meter = new LightMeter(bench.description.camera);
    this.setpoint = { observation: new Ramp(zeros), coefficients: new Ramp(zeros), shape: new Ramp(zeros) };
    this.dither = new Dither(bench.description.mirror.unitNm);
    this.history = new History(flat.length);
    this.telemetry = new Telemetry(telemetry);
    this.nothing = { observation: zeros, coefficients: zeros };
    const { action, command, channels } = this.mirror;
    const live = { action, command, correction: channels.loop, setpoint: this.setpoint.observation.values };
    this.record = { ...this.telemetry.blank(), ...live, frame: -1 };
  }

  get driver(): Controller | undefined {
    return this.controller;
  }

  /** No controller acts, and nothing is on its way in or out. */
  get isAtRest(): boolean {
    return !this.controller && this.mirror.isRelaxed && this.background.isSettled;
  }

  private get activeReconstructor(): Reconstructor | undefined {
    return this.skipsIdleFrames && !this.controller ? undefined : this.reconstructor;
  }

  /** Only between frames. Without a controller the mirror ramps to its background. */
  async drive(controller: Controller | undefined, script?: Script): Promise<void> {
    if (controller?.name !== this.controller?.name || script !== this.script) this.record.streak = 0;
    if (!this.controller) this.watchdog.restart();
    if (controller !== this.controller) controller?.restart?.();
    this.controller = controller;
    this.script = script;
    await controller?.prepareNext?.(this.history);
  }

  /** Everything but the flat leaves the mirror together, along one straight line. */
  async open(): Promise<void> {
    if (this.background.clear() || this.controller) this.mirror.resumeFrom(this.mirror.command);
    this.watchdog.forget();
    await this.drive(undefined);
  }

  /** Handles the next frame if one comes soon, and says whether it did. */
  async step(state: 'open' | 'closed' | 'tripped'): Promise<boolean> {
    // A camera that overstays its timeout must not slow the way to the flat.
    const isRelaxing = state !== 'closed' && !this.controller && !this.isAtRest;
    if (this.waitedMs > OVERSTAYED_MS && isRelaxing && this.bench.description.clock === 'realtime')
      return sleep(WAIT_MS, false);
    const askedUs = nowUs();
    const frame = this.interlock.next(WAIT_MS);
    this.waitedMs = frame ? 0 : (nowUs() - askedUs) / 1000;
    try {
      if (frame) await this.handle(frame);
      const [fault, isDriving] = [this.interlock.takeFault(), state === 'closed' || this.controller !== undefined];
      if (fault && (isDriving || (fault.isRefusal && state === 'open'))) throw new Trip('bench', fault.reason);
      const silence =
        !frame && !fault && this.bench.description.clock === 'realtime' && this.watchdog.sawNoFrame(this.waitedMs);
      // A simulator, which alone is armed from the start, takes a while over its first frame.
      if (silence && (this.record.frame >= 0 || !this.interlock.isArmed))
        this.interlock.setCameraProblem(`${silence}; start the camera, or its writer`);
      if (silence && isDriving) throw new Trip('stale', silence);
    } catch (error) {
      await this.trip(error);
    }
    // Messages are heard only here, so that none holds up a command.
    await yieldToEvents();
    return frame !== undefined;
  }

  /** Goes on towards rest when no frames come. */
  relaxWithoutFrame(): void {
    // One more write after the last frame pushes out what a driver holds back.
    const isFlushed = this.relaxedUs > this.record.publishedUs || !this.interlock.cameraProblem;
    if (this.controller || (this.isAtRest && isFlushed)) return;
    const { mirror, frameRateHz } = this.bench.description;
    const idleFrames = ((nowUs() - Math.max(this.relaxedUs, this.record.publishedUs)) * frameRateHz) / 1e6;
    if (mirror.maxFrameStep && idleFrames < 2) return;
    this.relaxedUs = nowUs();
    this.background.advance(0);
    this.mirror.relax(this.record.frame);
  }

  private async handle(frame: Frame): Promise<void> {
    const takenUs = nowUs();
    const skipped = this.record.frame < 0 ? 0 : frame.number - this.record.frame - 1;
    if (skipped > 0) await this.bridgeGap(skipped);
    this.background.advance(1 + skipped);
    if (this.script?.advance(frame.number, this.mirror.channels.turbulence) === false) await this.drive(undefined);

    const observed = await this.observe(frame);
    this.record.reconstructUs = nowUs() - takenUs;
    const acted = await this.command(observed, frame);
    this.publish(frame, observed ?? this.nothing, { takenUs, skipped, acted });

    this.watchdog.sawFrame();
    // The observation of a dark frame is noise of any size.
    if (this.controller && !acted) this.history.hold(1, this.mirror.action);
    else this.history.push(this.record.observation, this.mirror.action);
    await this.controller?.prepareNext?.(this.history);
    this.record.deferredUs = nowUs() - takenUs - this.record.computeUs;
    if (this.controller) this.watchdog.checkDriving(this.record, this.controller.isOpenLoop === true);
  }

  /** Undefined if the frame is not finite. */
  private async observe(frame: Frame): Promise<Observation | undefined> {
    this.record.light = this.meter.light(frame.pixels);
    if (!this.activeReconstructor) return this.nothing;
    const sensed = await this.activeReconstructor.run(frame);
    addSetpoint(sensed.observation, this.setpoint.observation);
    addSetpoint(sensed.coefficients, this.setpoint.coefficients);
    return allFinite(sensed.observation) ? sensed : undefined;
  }

  /** Writes to the mirror once, whatever happens, and says whether the controller had its way. */
  private async command(observed: Observation | undefined, frame: Frame): Promise<boolean> {
    const { controller, script, mirror, record } = this;
    record.dither = 0;
    try {
      if (controller) {
        if (!observed) throw new Trip('non-finite', 'the camera frame was not finite');
        const acts = !script?.isFadingIn && (controller.isOpenLoop === true || this.watchdog.isLit(this.record.light));
        const action = acts ? await controller.act(observed) : mirror.heldAction(controller.leak);
        if (acts && !script) {
          record.dither = this.dither.shake(frame.number, controller, record.residual, mirror.channels.turbulence);
          this.replaceLeak(action, controller.makesUpForLeak ? 1 : controller.leak);
        }
        mirror.apply(acts && script ? script.withNoise(action) : action, controller.leak, frame.number);
        return acts || script?.isFadingIn === true;
      }
    } catch (error) {
      await this.trip(error);
    }
    mirror.relax(frame.number);
    return false;
  }

  /** Gives back what the leak takes of the setpoint's shape, which a low optical gain would otherwise leave short. */
  private replaceLeak(action: Float32Array, leak: number): void {
    const { shape } = this.setpoint;
    shape.step();
    for (let cell = 0; cell < action.length; cell++) action[cell] += (1 - leak) * shape.values[cell];
  }

  private async trip(error: unknown): Promise<void> {
    if (!(error instanceof Trip)) throw error;
    await this.open();
    this.onTrip(error);
  }

  private async bridgeGap(skipped: number): Promise<void> {
    this.history.hold(skipped, this.mirror.heldAction(this.controller?.leak ?? 1));
    await this.controller?.prepareNext?.(this.history);
  }

  private publish(
    frame: Frame,
    observed: Observation,
    { takenUs, skipped, acted }: { takenUs: number; skipped: number; acted: boolean },
  ): void {
    const sentUs = nowUs();
    const { record } = this;
    record.late = Number(this.bench.camera.isOverdue(frame));
    record.frame = frame.number;
    record.publishedUs = frame.publishedUs;
    record.latencyUs = sentUs - frame.publishedUs;
    record.computeUs = sentUs - takenUs;
    record.controller = CONTROLLERS.indexOf(this.controller?.name ?? 'none');
    record.scripted = Number(this.script !== undefined);
    record.skipped = skipped;
    record.streak = record.late || !acted ? 0 : skipped > 0 ? 1 : record.streak + 1;
    record.saturated = this.mirror.saturated;
    record.residual = norm(observed.coefficients);
    record.diffractedLight = this.meter.diffractedLight(frame.pixels, record.light);
    record.pixels = frame.pixels;
    record.command = this.interlock.stuckShape ?? this.mirror.command;
    record.observation = observed.observation;
    record.coefficients.fill(0, observed.coefficients.length).set(observed.coefficients);
    this.telemetry.write(record);
  }
}

function addSetpoint(values: Float32Array, setpoint: Ramp): void {
  setpoint.step();
  for (let index = 0; index < values.length; index++) values[index] += setpoint.values[index];
}
