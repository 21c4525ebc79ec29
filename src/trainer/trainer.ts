// What the trainer's thread can be asked to do. Procedures put these steps in order.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Calibration } from '../calibration/index.js';
import { Engine, Random } from '../compute/index.js';
import { bindingOf, CONTROLLERS, sketchOf } from '../controllers/index.js';
import { type BenchDescription, Ring } from '../hal/index.js';
import {
  Agent,
  type AgentState,
  type Batch,
  cosineRates,
  type Experience,
  formOf,
  inputPlanesOf,
  layerShapes,
  type LearnedReconstructor,
  type ObjectiveSettings,
  type PolicySettings,
  ReplaySampler,
  type Task,
  type TrainingSettings,
  untrainedAgent,
  type WarmUpArrays,
  WarmUpBuffer,
} from '../learning/index.js';
import { type RecordRing, type RecordSpan, sensingProgram, type SharedTelemetry } from '../rtc/index.js';
import { type Episode, type ReconstructorPlan, WarmUp } from './warm-up.js';

export interface TrainerOptions {
  bench: BenchDescription;
  telemetry: SharedTelemetry;
  calibration: Calibration;
  flat: Float32Array;
  seed: number;
  policy: PolicySettings;
  objective: ObjectiveSettings;
  training: TrainingSettings;
}

const CHECK_BATCHES = 2;
const FIRST_DYNAMICS_RATES = cosineRates(800, 3e-3, 0.02);

export type Loss = 'reconstructor' | 'imitation' | 'dynamics' | 'policy';

export interface WarmUpPlan {
  capacity: number;
  /** A trained one is learned further if a plan is given too, and otherwise kept as it is. */
  reconstructor?: { trained?: LearnedReconstructor; plan?: ReconstructorPlan };
  /** An agent from another bench. */
  startFrom?: AgentState;
}

export interface Update {
  state: AgentState;
  dynamicsLoss: number;
  policyLoss: number;
  /** The new policy's error in hindsight over the old one's, on the same recent frames. */
  errorRatio: number;
  /** The old policy's over the anchor's, on those frames. */
  anchorRatio: number;
}

/** The policy's own frames in the loop's ring, from `first` on. On the sky the observation is all that is known. */
function onlineBuffer(records: RecordRing, first: number): Experience {
  const policy = CONTROLLERS.indexOf('policy');
  return {
    get oldest() {
      return Math.max(first, records.oldest);
    },
    get count() {
      return records.count;
    },
    streak: (index) => (records.scalar(index, 'controller') === policy ? records.scalar(index, 'streak') : 0),
    vector: (index, name) => records.vector(index, name === 'action' ? name : 'observation'),
  };
}

/** Trains one agent for one calibration. */
export class Trainer {
  private readonly engine: Engine;
  private readonly task: Task;
  private readonly random: Random;
  private readonly sampler: ReplaySampler;
  private warmUp: WarmUp | undefined;
  private buffer: WarmUpBuffer | undefined;
  private online: Experience | undefined;
  private agent: Agent | undefined;
  private reconstructor: LearnedReconstructor | undefined;

  constructor(private readonly options: TrainerOptions) {
    const { bench, calibration, objective, policy } = options;
    this.engine = new Engine(options.training.engine, 'in place');
    this.task = { basis: calibration.basis, unitNm: bench.mirror.unitNm, settings: objective };
    this.random = new Random(options.seed, 'training');
    const cells = bench.mirror.geometry.actuatorMap.length;
    this.sampler = new ReplaySampler(
      { batch: objective.batch, history: policy.history, delayFrames: bench.delayFrames, cells },
      this.random,
    );
  }

  async beginWarmUp({ capacity, reconstructor, startFrom }: WarmUpPlan): Promise<void> {
    const { engine, task, random } = this;
    const { bench, calibration } = this.options;
    const { trained, plan } = reconstructor ?? {};
    // One from another bench is of no use if that sensor's images are not this one's, or its layers are others.
    const inputPlanes = inputPlanesOf(bindingOf(bench).pupilImages, plan ?? {});
    const fits =
      !plan || (trained && isDeepStrictEqual(layerShapes({ ...plan, inputPlanes }), layerShapes(trained.description)));
    this.reconstructor = fits ? trained : undefined;
    const learned = plan && {
      plan,
      start: this.reconstructor,
      sensing: await engine.compile(sensingProgram(calibration, bench.camera, plan)),
    };
    this.warmUp = new WarmUp({ ...this.options, task, engine, random, capacity, learned });
    this.buffer = this.warmUp.buffer;
    if (!startFrom) return;
    // The networks are convolutional, so their weights fit a grid of any size.
    const description = { ...startFrom.description, ...this.trainedFor() };
    this.agent = new Agent({ ...startFrom, description }, task, engine);
  }

  ingest(span: RecordSpan, source: 'internal' | 'sky', photons?: number): Promise<void> {
    return this.warmUp!.ingest(span, source, photons);
  }

  append(episode: Episode): void {
    this.warmUp!.append(episode);
  }

  async relabel(): Promise<void> {
    this.reconstructor = (await this.warmUp!.relabel()) ?? this.reconstructor;
  }

  /** One gradient step for each learning rate. Returns the mean loss. */
  async minimise(loss: Loss, learningRates: Iterable<number>): Promise<number> {
    let [total, steps] = [0, 0];
    for (const rate of learningRates) {
      total += await this.step(loss, rate);
      steps++;
      // A step never leaves the thread, which would hear neither new settings nor that it is to stop.
      await yieldToEvents();
    }
    return total / steps;
  }

  state(): AgentState {
    // What is trained here is trained for the calibration's modes.
    return { ...this.currentAgent().state, reconstructor: this.reconstructor, projection: undefined };
  }

  warmUpArrays(mostFrames = Infinity): WarmUpArrays {
    return this.buffer!.newest(mostFrames);
  }

  /** Goes on the sky with a stored agent. Records from `firstRecord` on are its online buffer. */
  resume(state: AgentState, warmUp: WarmUpArrays, firstRecord: number): void {
    this.agent = new Agent(state, this.task, this.engine);
    this.reconstructor = state.reconstructor;
    this.buffer = new WarmUpBuffer(warmUp);
    this.learnFrom(firstRecord);
  }

  learnFrom(firstRecord: number): void {
    this.online = onlineBuffer(new Ring(this.options.telemetry.records), firstRecord);
  }

  /** The training half of Algorithm 2. `anchor` is the weights of a policy to hold the old one to. */
  async update(settings: TrainingSettings, anchor: Float32Array): Promise<Update> {
    this.adjust(settings);
    const [{ options }, agent] = [this, this.currentAgent()];
    // An imported policy comes without dynamics models.
    if (agent.state.dynamics[0].steps === 0) await this.minimise('dynamics', FIRST_DYNAMICS_RATES);
    function* rates(loss: 'dynamics' | 'policy'): Generator<number> {
      for (let step = 0; step < options.training[`${loss}Steps`]; step++) yield options.training[`${loss}LearningRate`];
    }
    const before = agent.state.policy.weights;
    const dynamicsLoss = await this.minimise('dynamics', rates('dynamics'));
    const policyLoss = await this.minimise('policy', rates('policy'));
    let [oldError, newError, anchorError] = [0, 0, 0];
    for (let check = 0; check < CHECK_BATCHES; check++) {
      const batch = this.sampler.draw(this.buffer!, this.online, 0);
      oldError += await agent.hindsightLoss(before, batch);
      newError += await agent.hindsightLoss(agent.state.policy.weights, batch);
      anchorError += await agent.hindsightLoss(anchor, batch);
    }
    const ratios = { errorRatio: newError / oldError, anchorRatio: oldError / anchorError };
    return { state: this.state(), dynamicsLoss, policyLoss, ...ratios };
  }

  /** An update that is under way follows them from its next step. */
  adjust(settings: TrainingSettings): void {
    this.options.training = settings;
  }

  /** Takes back updates that were not kept. */
  revert(networks: Partial<Pick<AgentState, 'policy' | 'dynamics'>>): void {
    Object.assign(this.currentAgent().state, networks);
  }

  private step(loss: Loss, rate: number): Promise<number> {
    const draw = (): Batch => this.sampler.draw(this.buffer!, this.online, this.options.training.warmUpShare);
    switch (loss) {
      case 'reconstructor':
        return this.warmUp!.fitReconstructor(rate);
      case 'imitation':
        return this.currentAgent().imitate(draw, rate);
      case 'dynamics':
        return this.currentAgent().fitDynamics(draw, rate);
      case 'policy':
        return this.currentAgent().improvePolicy(draw, rate);
    }
  }

  private trainedFor(): Pick<AgentState['description'], 'binding' | 'calibration' | 'sketch'> {
    const { bench, calibration } = this.options;
    return { binding: bindingOf(bench), calibration: calibration.id, sketch: sketchOf(calibration) };
  }

  /** A new agent takes its scales from the warm-up buffer as it stands when the agent is first needed. */
  private currentAgent(): Agent {
    if (this.agent) return this.agent;
    const { normalise, layers, kernel, activation, ...policy } = this.options.policy;
    const description = {
      ...policy,
      ...formOf({ layers, kernel, activation }),
      observationScale: normalise ? this.buffer!.typicalRms('observation') : 1,
      actionScale: normalise ? this.buffer!.typicalRms('action') : 1,
      ...this.trainedFor(),
    };
    return (this.agent = new Agent(
      untrainedAgent(description, this.task.settings.ensemble, this.random),
      this.task,
      this.engine,
    ));
  }
}
