// Turns the loop's records of scripted episodes into the warm-up buffer, and trains the learned reconstructor on them.
import { defineProgram, type Engine, type Executable, mixRows, type Random, rowsOf, sizeOf } from '../compute/index.js';
import { type BenchDescription, signalProcessing } from '../hal/index.js';
import {
  drawStreakEnd,
  initialWeights,
  type LearnedReconstructor,
  learnedResidual,
  Optimiser,
  type ReconstructorDescription,
  reconstructorGradient,
  type Task,
  trainable,
  type Trainable,
  WarmUpBuffer,
} from '../learning/index.js';
import { Modes } from '../optics/index.js';
import { type Calibration, measuredDelay } from './calibration.js';
import { type RecordSpan, type SharedTelemetry, Telemetry } from './records.js';

const FRAMES_AT_A_TIME = 16;

export interface WarmUpOptions {
  bench: BenchDescription;
  telemetry: SharedTelemetry;
  flat: Float32Array;
  calibration: Calibration;
  task: Task;
  engine: Engine;
  random: Random;
  capacity: number;
  /** Given when a reconstructor is to be learned. */
  learned?: { filters: number; start?: LearnedReconstructor; sensing: Executable<'pixels', 'planes'> };
}

export class WarmUp {
  readonly buffer: WarmUpBuffer;
  /** The learned reconstructor's input for each frame of the buffer. */
  private readonly planes: Float32Array[] = [];
  private learner:
    | { description: ReconstructorDescription; network: Trainable; optimiser: Optimiser<'planes' | 'residual'> }
    | undefined;

  constructor(private readonly options: WarmUpOptions) {
    this.buffer = WarmUpBuffer.empty(options.capacity, options.task.basis.actuatorsAcross ** 2);
  }

  /** Under the internal source the mirror is the only aberration, so a frame's residual is what its command lacked of flat. */
  async ingest({ first, count }: RecordSpan, source: 'internal' | 'sky'): Promise<void> {
    const { bench, telemetry, flat, learned } = this.options;
    const rings = new Telemetry(telemetry);
    const [record, older, newer] = [rings.blank(), rings.blank(), rings.blank()];
    // A delay between two frames shows the sensor a blend of two commands.
    const delay = measuredDelay(this.options.calibration.bundle, bench);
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
      if (learned) this.planes.push((await learned.sensing.run(record)).planes);
    }
  }

  async fitReconstructor(learningRate: number): Promise<number> {
    const { task, random } = this.options;
    const { network, optimiser } = (this.learner ??= this.createLearner());
    const cells = task.basis.actuatorsAcross ** 2;
    const planes = new Float32Array(task.settings.batch * this.planes[0].length);
    const residual = new Float32Array(task.settings.batch * cells);
    for (let sample = 0; sample < task.settings.batch; sample++) {
      const index = drawStreakEnd(this.buffer, 1, random)!;
      planes.set(this.planes[index], sample * this.planes[0].length);
      residual.set(this.buffer.vector(index, 'residual'), sample * cells);
    }
    return optimiser.descend(network, { planes, residual }, learningRate);
  }

  /** Rewrites the buffer's observations as the reconstructor now reads them, and returns that reconstructor. */
  async relabel(): Promise<LearnedReconstructor | undefined> {
    if (!this.learner) return undefined;
    const { engine, task } = this.options;
    const reconstructor = { description: this.learner.description, weights: this.learner.network.weights };
    const across = task.basis.actuatorsAcross;
    const shape = [FRAMES_AT_A_TIME, reconstructor.description.inputPlanes, across, across];
    const reading = await engine.compile(
      defineProgram({ planes: shape }, ({ planes }) => ({
        observations: new Modes(task.basis).project(learnedResidual(reconstructor, planes)),
      })),
    );
    const planes = new Float32Array(sizeOf(shape));
    for (let first = 0; first < this.planes.length; first += FRAMES_AT_A_TIME) {
      const some = this.planes.slice(first, first + FRAMES_AT_A_TIME);
      some.forEach((frame, offset) => planes.set(frame, offset * frame.length));
      const observations = rowsOf((await reading.run({ planes })).observations, across ** 2);
      some.forEach((_, offset) => this.buffer.vector(first + offset, 'observation').set(observations[offset]));
    }
    await reading.release();
    return reconstructor;
  }

  private createLearner(): NonNullable<WarmUp['learner']> {
    const { bench, task, engine, random, learned } = this.options;
    const inputPlanes = 1 + signalProcessing(bench.camera).pupils.length;
    const description = learned!.start?.description ?? {
      inputPlanes,
      filters: learned!.filters,
      scale: this.buffer.typicalRms('observation'),
    };
    const optimiser = new Optimiser(engine, task, description, (piece) => reconstructorGradient(description, piece));
    return {
      description,
      network: trainable(learned!.start?.weights ?? initialWeights(description, random)),
      optimiser,
    };
  }
}
