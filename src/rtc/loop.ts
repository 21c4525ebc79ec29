// The frame path. It knows one reconstructor and one controller at a time; `LoopControl` chooses them.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Executable } from '../compute/index.js';
import { type Bench, type Frame, nowUs, Ring } from '../hal/index.js';
import type { Controller, Observation } from './controllers.js';
import { allFinite, GuardedMirror, Trip } from './guarded-mirror.js';
import { DiffractedLight } from './health.js';
import { History } from './history.js';
import type { ReconstructionOutput } from './reconstruction.js';
import { CONTROLLERS, type LoopRecord, type RecordRing, type SharedTelemetry } from './records.js';
import type { Script } from './script.js';

// While blocked on the camera the thread hears nothing, so it looks up this often.
const WAIT_MS = 2;

export type Reconstructor = Executable<'pixels', ReconstructionOutput>;

export class Loop {
  reconstructor: Reconstructor | undefined;
  policyVersion = 0;
  readonly mirror: GuardedMirror;
  readonly history: History;
  readonly records: RecordRing;
  /** The record of the last frame. */
  readonly record: LoopRecord;
  private readonly frames;
  private readonly diffractedLight: DiffractedLight;
  private readonly nothing: Observation;
  private controller: Controller | undefined;
  private script: Script | undefined;

  constructor(
    private readonly bench: Bench,
    telemetry: SharedTelemetry,
    private readonly onTrip: (reason: string) => void,
  ) {
    const cells = bench.description.mirror.geometry.actuatorMap.length;
    this.mirror = new GuardedMirror(bench.mirror, bench.description.mirror);
    this.history = new History(cells);
    this.diffractedLight = new DiffractedLight(bench.description.camera);
    this.records = new Ring(telemetry.records);
    this.frames = new Ring(telemetry.frames);
    this.record = { ...this.records.blank(), frame: -1 };
    this.nothing = { observation: new Float32Array(cells), coefficients: new Float32Array() };
  }

  get driver(): Controller | undefined {
    return this.controller;
  }

  /** Only between frames. Without a controller the mirror ramps to flat. */
  async drive(controller: Controller | undefined, script?: Script): Promise<void> {
    if (controller?.name !== this.controller?.name || script !== this.script) this.record.streak = 0;
    this.controller = controller;
    this.script = script;
    await controller?.prepareNext?.(this.history);
  }

  /** Handles the next frame if one comes soon, and says whether it did. */
  async step(): Promise<boolean> {
    const frame = this.bench.camera.next(WAIT_MS);
    if (frame) await this.handle(frame);
    // Running a program lets messages in. Otherwise this must.
    if (!frame || !this.reconstructor) await yieldToEvents();
    return frame !== undefined;
  }

  /** Goes on towards flat when no frames come. */
  relaxWithoutFrame(): void {
    if (!this.controller && !this.mirror.isFlat) this.mirror.relax(this.record.frame);
  }

  private async handle(frame: Frame): Promise<void> {
    const takenUs = nowUs();
    const skipped = this.record.frame < 0 ? 0 : frame.number - this.record.frame - 1;
    if (skipped > 0) await this.bridgeGap(skipped);
    if (this.script?.advance(frame.number, this.mirror.channels.turbulence) === false) await this.drive(undefined);

    const sensed = (await this.reconstructor?.run(frame)) ?? this.nothing;
    const observed = allFinite(sensed.observation) ? sensed : undefined;
    await this.command(observed, frame);
    this.publish(frame, observed ?? this.nothing, takenUs, skipped);

    this.history.push(this.record.observation, this.mirror.action);
    await this.controller?.prepareNext?.(this.history);
  }

  private async command(observed: Observation | undefined, frame: Frame): Promise<void> {
    const { controller, script, mirror } = this;
    if (!controller) return mirror.relax(frame.number);
    try {
      if (!observed) throw new Trip('the camera frame was not finite');
      if (script?.isFadingIn) return mirror.apply(this.nothing.observation, 0, frame.number);
      const action = await controller.act(observed);
      mirror.apply(script?.withNoise(action) ?? action, controller.leak, frame.number);
    } catch (error) {
      if (!(error instanceof Trip)) throw error;
      mirror.relax(frame.number);
      await this.drive(undefined);
      this.onTrip(error.message);
    }
  }

  private async bridgeGap(skipped: number): Promise<void> {
    this.history.hold(skipped, this.mirror.heldAction(this.controller?.leak ?? 1));
    await this.controller?.prepareNext?.(this.history);
  }

  private publish(frame: Frame, { observation, coefficients }: Observation, takenUs: number, skipped: number): void {
    const sentUs = nowUs();
    const { record, mirror } = this;
    record.late = Number(this.bench.camera.isOverdue(frame));
    record.frame = frame.number;
    record.publishedUs = frame.publishedUs;
    record.latencyUs = sentUs - frame.publishedUs;
    record.computeUs = sentUs - takenUs;
    record.controller = CONTROLLERS.indexOf(this.controller?.name ?? 'none');
    record.policyVersion = this.policyVersion;
    record.skipped = skipped;
    record.streak = record.late || !this.controller ? 0 : skipped > 0 ? 1 : record.streak + 1;
    record.saturated = mirror.saturated;
    record.residual = norm(coefficients);
    record.diffractedLight = this.diffractedLight.measure(frame.pixels);
    record.observation = observation;
    record.action = mirror.action;
    record.command = mirror.command;
    this.frames.write(frame);
    this.records.write(record);
  }
}

function norm(values: Float32Array): number {
  let sum = 0;
  for (let index = 0; index < values.length; index++) sum += values[index] * values[index];
  return Math.sqrt(sum);
}
