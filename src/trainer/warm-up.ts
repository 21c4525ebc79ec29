// Turns the loop's records of scripted episodes into the warm-up buffer, and trains the learned reconstructor on them.
import { type Calibration, measuredDelay } from '../calibration/index.js';
import {
  type Arrays,
  defineProgram,
  type Engine,
  type Executable,
  mixRows,
  type Random,
  rowsOf,
  sizeOf,
} from '../compute/index.js';
import { type BenchDescription, signalProcessing } from '../hal/index.js';
import {
  drawStreakEnd,
  initialWeights,
  inputPlanesOf,
  type LearnedReconstructor,
  learnedResidual,
  type ReconstructorDescription,
  ReconstructorLearner,
  type Task,
  WarmUpBuffer,
} from '../learning/index.js';
import { Modes } from '../optics/index.js';
import { type RecordSpan, type SharedTelemetry, Telemetry } from '../rtc/index.js';
import { starlit } from './starlit.js';

const FRAMES_AT_A_TIME = 16;
// Beyond this the oldest frames are given up, which a large mirror's twin would otherwise keep by the GiB.
const MOST_PLANE_BYTES = 1.5 * 2 ** 30;

/** Consecutive frames whose residual is known, with the learned reconstructor's input. */
export type Episode = Record<'planes' | 'observation' | 'action' | 'residual', Float32Array[]>;

/** A reconstructor that is to be learned. */
export type ReconstructorPlan = Omit<ReconstructorDescription, 'inputPlanes' | 'scale'>;

export interface WarmUpOptions {
  bench: BenchDescription;
  telemetry: SharedTelemetry;
  flat: Float32Array;
  calibration: Calibration;
  task: Task;
  engine: Engine;
  random: Random;
  capacity: number;
  /** Given when a reconstructor is to be learned. `start` must have the plan's layers. */
  learned?: { plan: ReconstructorPlan; start?: LearnedReconstructor; sensing: Executable<'pixels', 'planes'> };
}

export class WarmUp {
  readonly buffer: WarmUpBuffer;
  /** The learned reconstructor's input for each frame of the buffer. */
  private readonly planes: Float32Array[] = [];
  private learner: ReconstructorLearner | undefined;

  constructor(private readonly options: WarmUpOptions) {
    this.buffer = WarmUpBuffer.empty(options.capacity, options.task.basis.actuatorsAcross ** 2);
  }

  /**
   * Under the internal source the mirror is the only aberration, so a frame's residual is what its command lacked of flat.
   * With `photons`, the reconstructor learns from those frames as a star that gives so many would show them.
   */
  async ingest({ first, count }: RecordSpan, source: 'internal' | 'sky', photons?: number): Promise<void> {
    const { bench, telemetry, flat, learned, calibration, random } = this.options;
    const shown = photons ? starlit(bench, calibration, photons, random) : (pixels: Float32Array) => pixels;
    const rings = new Telemetry(telemetry);
    const [record, older, newer] = [rings.blank(), rings.blank(), rings.blank()];
    // A delay between two frames shows the sensor a blend of two commands.
    const delay = measuredDelay(calibration.bundle, bench);
    const [longer, shorter] = [Math.ceil(delay), Math.floor(delay)];
    let streak = 0;
    for (let index = first + longer; index < first + count; index++) {
      const whole =
        rings.read(index, record) && rings.read(index - longer, older) && rings.read(index - shorter, newer);
      streak = whole && record.streak > longer ? streak + 1 : 0;
      if (streak === 0) continue;
      const residual =
        source === 'internal'
          ? mixRows([flat, older.command, newer.command], [1, shorter - delay, delay - shorter - 1])
          : record.observation;
      this.buffer.append({ ...record, residual }, streak);
      if (learned) this.keep((await learned.sensing.run({ pixels: shown(record.pixels) })).planes);
    }
  }

  append({ planes, observation, action, residual }: Episode): void {
    planes.forEach((input, frame) => {
      this.buffer.append(
        { observation: observation[frame], action: action[frame], residual: residual[frame] },
        frame + 1,
      );
      this.keep(input);
    });
  }

  fitReconstructor(learningRate: number): Promise<number> {
    const draw = (): Arrays<'planes' | 'residual'> => {
      const index = drawStreakEnd(this.buffer, 1, this.options.random);
      if (index === undefined)
        throw new Error('the loop missed too many frames to learn from; lower the frame rate, or give it a free core');
      return { planes: this.planes[index], residual: this.buffer.vector(index, 'residual') };
    };
    return (this.learner ??= this.createLearner()).step(draw, learningRate);
  }

  /** Rewrites the buffer's observations as the reconstructor now reads them, and returns that reconstructor. */
  async relabel(): Promise<LearnedReconstructor | undefined> {
    if (!this.learner) return undefined;
    const { engine, task } = this.options;
    const { reconstructor } = this.learner;
    const across = task.basis.actuatorsAcross;
    const shape = [FRAMES_AT_A_TIME, reconstructor.description.inputPlanes, across, across];
    const reading = await engine.compile(
      defineProgram({ planes: shape }, ({ planes }) => ({
        observations: new Modes(task.basis).project(learnedResidual(reconstructor, planes)),
      })),
    );
    const planes = new Float32Array(sizeOf(shape));
    for (let first = this.buffer.oldest; first < this.planes.length; first += FRAMES_AT_A_TIME) {
      const some = this.planes.slice(first, first + FRAMES_AT_A_TIME);
      some.forEach((frame, offset) => planes.set(frame, offset * frame.length));
      const observations = rowsOf((await reading.run({ planes })).observations, across ** 2);
      some.forEach((_, offset) => this.buffer.vector(first + offset, 'observation').set(observations[offset]));
    }
    await reading.release();
    return reconstructor;
  }

  private keep(input: Float32Array): void {
    const { planes, buffer } = this;
    planes.push(input);
    if ((planes.length - buffer.oldest) * input.byteLength > MOST_PLANE_BYTES)
      planes[buffer.oldest++] = new Float32Array();
  }

  private createLearner(): ReconstructorLearner {
    const { bench, task, engine, random } = this.options;
    const { plan, start } = this.options.learned!;
    const description = {
      ...plan,
      inputPlanes: inputPlanesOf(signalProcessing(bench.camera).pupils.length, plan),
      scale: start?.description.scale ?? this.buffer.typicalRms('observation'),
    };
    const weights = start?.weights ?? initialWeights(description, random);
    return new ReconstructorLearner({ description, weights }, task, engine);
  }
}
