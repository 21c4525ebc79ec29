// A bench with its loop running, put together from its parts. It owns the settings and the calibration in use.
import { calibratedBench, type Calibration } from '../calibration/index.js';
import type { Config, KnownConfig } from '../config/index.js';
import type { BenchDescription, ScienceCamera } from '../hal/index.js';
import { buildCalibration } from '../rtc/index.js';
import type { SimulatorSettings } from '../sim-backend/index.js';
import { presentThreads } from '../threads/index.js';
import { type Backend, startBackend } from './backend.js';
import { reserveLoopCore } from './cores.js';
import { Dithering } from './dithering.js';
import { LightSource } from './light-source.js';
import { LivePolicy } from './live-policy.js';
import { LoopHandle } from './loop-handle.js';
import { Workers } from './workers.js';

/** The parts that a procedure asks for. None of them shows the simulator's truth. */
export type Needs<Part extends keyof System> = Pick<Omit<System, 'config'> & { config: KnownConfig }, Part>;

export class System {
  readonly loop: LoopHandle;
  readonly policy: LivePolicy;
  readonly light: LightSource;
  readonly science: ScienceCamera;
  readonly dithering: Dithering = new Dithering(this);
  readonly workers: Workers = new Workers(this);
  /** Resolves if the bench is lost. */
  readonly died: Promise<Error>;
  /** As the settings have it. `bench` also has the pupil images that the calibration in use has found. */
  readonly describedBench: BenchDescription;
  bench: BenchDescription;
  calibration: Calibration | undefined;
  /** While the settings hold the modal gains of an optimisation: those that the operator had given. */
  typedModalGains: number[] | undefined;
  protected readonly backend: Backend;

  constructor(public config: Config) {
    // Listed before the bench's and the loop's threads exist.
    const host = { otherThreads: presentThreads(), core: reserveLoopCore(config) };
    this.backend = startBackend(config, () => this.loop.frame);
    this.bench = this.describedBench = this.backend.link.description;
    this.science = this.backend.science;
    this.loop = new LoopHandle(this, this.backend.link, host);
    this.policy = new LivePolicy(this);
    this.light = new LightSource(this.backend.source, this.loop);
    this.died = this.backend.died.then((error) => this.loop.stop(error.message).then(() => error));
  }

  /** The loop must be open. The live policy is built anew for it, or dropped if it does not fit, and any sensor offset is dropped. */
  async useCalibration(calibration: Calibration): Promise<void> {
    await this.dithering.hold(undefined);
    await this.loop.adjust({ flat: calibration.bundle.flat });
    this.calibration = calibration;
    this.bench = calibratedBench(this.describedBench, calibration.bundle);
    this.policy.dropIfUnfit();
    await this.load();
  }

  reset(): Promise<void> {
    return this.loop.reset(() => this.load().then(() => this.dithering.hold(this.dithering.offset)));
  }

  /** For an operator's own settings of a simulated bench. Returns the first frame that shows them. */
  setSimulator(settings: SimulatorSettings | { imageEveryFrames: number }): Promise<number> {
    return this.backend.changeConditions(settings);
  }

  /** The loop flattens the mirror before the bench goes. */
  async stop(): Promise<void> {
    await this.loop.stop('the server is shutting down');
    this.policy.endTrial({ kind: 'superseded' });
    await this.backend.stop();
  }

  private async load(): Promise<void> {
    if (!this.calibration) return;
    await this.loop.call.useCalibration(buildCalibration(this.calibration, this.bench, this.config.loop.engine));
    await this.policy.rebuild();
  }
}
