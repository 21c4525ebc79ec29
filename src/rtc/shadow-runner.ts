// A controller that follows another's frames and moves nothing: for shadow mode and for replays.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Calibration } from '../calibration/index.js';
import { dot, type FrameEngine, type Executable, mixRows } from '../compute/index.js';
import {
  type Choice,
  type Controller,
  createController,
  History,
  loadNetwork,
  type Observation,
} from '../controllers/index.js';
import { InputError, ValidationError } from '../errors.js';
import type { BenchDescription } from '../hal/index.js';
import type { Policy } from '../learning/index.js';
import { coefficientsOf } from '../optics/index.js';
import { buildCalibration, buildPolicy, loadPrograms } from './builds.js';
import { allFinite } from './guard/guarded-mirror.js';
import type { Reconstructor } from './loop.js';
import type { LoopRecord } from './records.js';

type Role = { policy: Policy } | { choice: Choice };

/** Without `pixels` it has to take the recorded observation for its own. */
export type Followed = Pick<LoopRecord, 'frame' | 'streak' | 'correction'> &
  Partial<Pick<LoopRecord, 'pixels' | 'setpoint' | 'observation'>>;

/** Each is an rms over the pupil, in nm, or null before there are frames to judge by. */
export interface ShadowScore {
  frames: number;
  /** Between its command and the one that was applied. */
  differenceNm: number | null;
  /** What the applied commands left, and what its own would have left in the same frames. */
  appliedResidualNm: number | null;
  ownResidualNm: number | null;
}

export class ShadowRunner {
  private readonly history: History;
  private readonly sums = { frames: 0, difference: 0, applied: 0, own: 0 };
  /** Its command less the applied one, by mode, for the frames whose outcome is still to come. */
  private differences: Float32Array[] = [];
  private last: Pick<Followed, 'frame' | 'correction'> | undefined;
  private framesInARow = 0;

  private constructor(
    private readonly bench: BenchDescription,
    private readonly calibration: Calibration,
    private readonly reconstructor: Reconstructor,
    private readonly controller: Controller,
    private readonly historyFrames: number,
    private readonly executables: Pick<Executable, 'release'>[],
    private readonly correction?: Float32Array,
  ) {
    this.history = new History(calibration.bundle.driven.length);
  }

  static async create(
    role: Role,
    calibration: Calibration,
    bench: BenchDescription,
    engine: FrameEngine,
  ): Promise<ShadowRunner> {
    if ('policy' in role) {
      const build = buildPolicy(role.policy, calibration, bench, engine.settings);
      const controller = await loadNetwork(build.network, engine);
      const reconstructor = await engine.load(build.reconstructor as Exclude<typeof build.reconstructor, 'same'>);
      return new ShadowRunner(
        bench,
        calibration,
        reconstructor,
        controller,
        controller.historyFrames,
        controller.executables,
      );
    }
    const build = buildCalibration(calibration, bench, engine.settings);
    const [programs, correction] = [await loadPrograms(build, engine), new Float32Array(build.driven.length)];
    const lacking = (): never => {
      throw new InputError(`give a policy, since the controller ${role.choice.name} cannot be run without one`);
    };
    const kept = <State>(make: () => State): State => make();
    const parts = { bench, modes: build.modes, correction, turbulence: lacking, livePolicy: lacking, kept };
    const [controller, reconstructor] = [
      createController(role.choice, programs, parts),
      await engine.load(build.reconstructor),
    ];
    const executables = Object.values(programs).flatMap((own) => Object.values(own));
    return new ShadowRunner(bench, calibration, reconstructor, controller, 1, executables, correction);
  }

  async release(): Promise<void> {
    for (const executable of [this.reconstructor, ...this.executables]) await executable.release();
  }

  get score(): ShadowScore {
    const { frames, difference, applied, own } = this.sums;
    const rmsNm = (sum: number): number | null =>
      frames > 0 ? Math.sqrt(sum / frames) * this.bench.mirror.unitNm : null;
    return { frames, differenceNm: rmsNm(difference), appliedResidualNm: rmsNm(applied), ownResidualNm: rmsNm(own) };
  }

  /** Its action for this frame, given all that was really applied before. Undefined until its history is full. */
  async follow(record: Followed): Promise<Float32Array | undefined> {
    const { controller, last } = this;
    this.last = { frame: record.frame, correction: record.correction.slice() };
    if (last?.frame !== record.frame - 1 || record.streak === 0) {
      [this.framesInARow, this.differences] = [0, []];
      return undefined;
    }
    await yieldToEvents();
    const observed = await this.observe(record);
    this.correction?.set(last.correction);
    await controller.prepareNext?.(this.history);
    const action = await controller.act(observed);
    if (!allFinite(action)) throw new ValidationError('its action was not finite');
    // The step that it would itself have had to take, with its own leak, to send what was sent.
    const { driven } = this.calibration.bundle;
    const applied = action.map((own, cell) =>
      driven[cell] ? record.correction[cell] - controller.leak * last.correction[cell] : own,
    );
    this.history.push(observed.observation, applied);
    if (++this.framesInARow < this.historyFrames) return undefined;
    this.judge(observed.coefficients, coefficientsOf(this.calibration.basis, mixRows([action, applied], [1, -1])));
    return action.slice();
  }

  private async observe({ pixels, setpoint, observation: recorded }: Followed): Promise<Observation> {
    if (!pixels) return { observation: recorded!, coefficients: coefficientsOf(this.calibration.basis, recorded!) };
    const sensed = await this.reconstructor.run({ pixels });
    if (!setpoint?.some((value) => value !== 0)) return sensed;
    const observation = mixRows([sensed.observation, setpoint], [1, 1]);
    return { observation, coefficients: coefficientsOf(this.calibration.basis, observation) };
  }

  /** An observation is what the command one delay ago still lacked. */
  private judge(lacking: Float32Array, difference: Float32Array): void {
    if (this.differences.push(difference) <= this.bench.delayFrames) return;
    const then = this.differences.shift()!;
    const left = mixRows([lacking, then], [1, -1]);
    this.sums.frames++;
    this.sums.difference += dot(then, then);
    this.sums.applied += dot(lacking, lacking);
    this.sums.own += dot(left, left);
  }
}
