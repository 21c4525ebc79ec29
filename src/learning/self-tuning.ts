// Tunes each mode's predictive filter in the closed loop, by least squares against the best action in hindsight.
// That is Åström and Wittenmark's self-tuning regulator. It settles where nothing in a mode's past foretells its
// residual, whatever the sensor's optical gain, so it needs neither that gain nor a dither.
import * as tf from '@tensorflow/tfjs';
import {
  defineProgram,
  Dense,
  dot,
  type Executable,
  factorise,
  inner,
  type Program,
  solveFactorised,
} from '../compute/index.js';
import { ACTION, advance, FEATURES, isStable, type ModalLoop, OBSERVATION } from './predictive-filter.js';

/** A sample is the features of a frame, and then the best action. */
const SAMPLE = FEATURES + 1;
/** Modes take turns, a group to a frame, to have so many frames summed. The ring also holds those within the delay. */
const [TURN_FRAMES, SLOTS] = [48, 64];
// Each mode is solved at least this often, and a small mirror's more often.
const [SOLVE_FRAMES, LEAST_SOLVES] = [256, 2];
// Of what an action left, the share that is added to it. All of it would overshoot while the sums are short.
const HINDSIGHT_SHARE = 0.5;
// The ridge has this many frames over those that have been seen, of which it counts no more than a few memories.
const [CAUTIOUS_FRAMES, MEMORIES] = [30, 5];
// Frames count by the inverse of the residual's recent power, so that a capture or a gust does not rule for seconds.
const POWER_FRAMES = 5;
const TINY = 1e-20;
const HALVINGS = 3;

const groupOf = (modes: number): number => Math.ceil(modes / TURN_FRAMES);

/** Σ weight · sample · sampleᵀ, for each mode of a group. */
export function momentsProgram(modes: number): Program<'samples' | 'weights', 'moments'> {
  return defineProgram({ samples: [groupOf(modes), SLOTS, SAMPLE], weights: [SLOTS] }, ({ samples, weights }) => ({
    moments: tf.matMul(tf.mul(tf.transpose(samples, [0, 2, 1]), weights), samples),
  }));
}

/** Only the lower triangle is ever read. */
function blendLower(sums: Float64Array, kept: number, moments: Float32Array, first: number): void {
  for (let row = 0; row < SAMPLE; row++)
    for (let entry = row * SAMPLE; entry <= row * (SAMPLE + 1); entry++)
      sums[entry] = kept * sums[entry] + moments[first + entry];
}

export interface Tuning extends ModalLoop {
  /** Of the integrator that it starts as, and is drawn towards. */
  gain: number;
  regularisation: number;
  memoryFrames: number;
}

export class SelfTuner {
  /** By mode. */
  private readonly weights: Float64Array[];
  private readonly features: Float64Array[];
  private readonly sums: Float64Array[];
  /** The frames that each group has learned from. */
  private readonly counts = new Float64Array(TURN_FRAMES);
  /** [mode, slot, sample], and how much each slot counts: not at all until its outcome is known. */
  private readonly samples: Float32Array;
  private readonly sampleWeights = new Float32Array(SLOTS);
  /** One mode's sums, while they are solved: of the features, and below them of the best action. */
  private readonly gram = new Dense(FEATURES, FEATURES, new Float64Array(SAMPLE ** 2), SAMPLE);
  private readonly best = this.gram.block(FEATURES, 0, 1);
  private readonly group: number;
  private frame = 0;
  private framesInARow = 0;
  private solves = 0;
  private power = 0;

  constructor(
    private readonly modes: number,
    private readonly moments: Executable<'samples' | 'weights', 'moments'>,
    private tuning: Tuning,
  ) {
    const byMode = (length: number): Float64Array[] => Array.from({ length: modes }, () => new Float64Array(length));
    [this.weights, this.features, this.sums] = [FEATURES, FEATURES, SAMPLE ** 2].map(byMode);
    this.group = groupOf(modes);
    this.samples = new Float32Array(TURN_FRAMES * this.group * SLOTS * SAMPLE);
    this.forget();
  }

  /** A first gain that was too high may have left it nothing to keep. */
  retune(tuning: Tuning): void {
    const isAnew = tuning.gain !== this.tuning.gain;
    this.tuning = tuning;
    if (isAnew) this.forget();
  }

  /** Back to the integrator. */
  forget(): void {
    for (const values of [...this.sums, ...this.weights, this.counts, this.sampleWeights]) values.fill(0);
    for (const weights of this.weights) weights[0] = this.tuning.gain;
    this.power = this.framesInARow = 0;
  }

  /** Each mode's action. */
  act(observation: Float32Array, action: Float32Array): void {
    for (let mode = 0; mode < this.modes; mode++) {
      this.features[mode][0] = observation[mode];
      action[mode] = inner(this.weights[mode], this.features[mode]);
    }
  }

  /** After a frame in which it did not act. `series` is [series, mode]. */
  follow(series: Float32Array): void {
    this.framesInARow = 0;
    this.advanceAll(series);
  }

  /** After a frame in which it did. The work is the same in each. */
  async learn(series: Float32Array): Promise<void> {
    this.record(series);
    this.advanceAll(series);
    await this.sum(this.frame % TURN_FRAMES);
    for (let count = 0; count < Math.max(LEAST_SOLVES, this.modes / SOLVE_FRAMES); count++)
      this.solve(this.solves++ % this.modes);
    this.frame++;
  }

  private advanceAll(series: Float32Array): void {
    for (let mode = 0; mode < this.modes; mode++) advance(this.features[mode], series, mode);
  }

  private slot(framesAgo: number): number {
    return (this.frame + SLOTS - framesAgo) % SLOTS;
  }

  /** Begins this frame's sample, and ends the one whose action it shows. */
  private record(series: Float32Array): void {
    const { modes, samples, sampleWeights, tuning } = this;
    const [now, then] = [this.slot(0), this.slot(tuning.delayFrames)];
    const observation = series.subarray(OBSERVATION * modes, (OBSERVATION + 1) * modes);
    for (let mode = 0; mode < modes; mode++) {
      const [features, start] = [this.features[mode], (mode * SLOTS + now) * SAMPLE];
      for (let feature = 0; feature < FEATURES; feature++) samples[start + feature] = features[feature];
      samples[start + FEATURES] = series[ACTION * modes + mode];
      samples[(mode * SLOTS + then) * SAMPLE + FEATURES] += HINDSIGHT_SHARE * observation[mode];
    }
    this.power += (dot(observation, observation) - this.power) / (this.power > 0 ? POWER_FRAMES : 1);
    sampleWeights[this.slot(tuning.delayFrames + TURN_FRAMES)] = 0;
    sampleWeights[then] = ++this.framesInARow > tuning.delayFrames && this.power > TINY ? 1 / this.power : 0;
  }

  private async sum(turn: number): Promise<void> {
    const { group, sampleWeights: weights } = this;
    const samples = this.samples.subarray(turn * group * SLOTS * SAMPLE, (turn + 1) * group * SLOTS * SAMPLE);
    const { moments } = await this.moments.run({ samples, weights });
    const frames = weights.reduce((count, weight) => count + Number(weight > 0), 0);
    const kept = 1 - frames / this.tuning.memoryFrames;
    this.counts[turn] += frames;
    for (const [member, sums] of this.sums.slice(turn * group, (turn + 1) * group).entries())
      blendLower(sums, kept, moments, member * SAMPLE ** 2);
  }

  /** Goes as far towards the least squares as leaves the mode stable. */
  private solve(mode: number): void {
    const [frames, weights] = [this.counts[Math.floor(mode / this.group)], this.weights[mode]];
    if (frames < TURN_FRAMES) return;
    const { gram, best } = this;
    gram.values.set(this.sums[mode]);
    const ridge = this.tuning.regularisation + CAUTIOUS_FRAMES / Math.min(frames, MEMORIES * this.tuning.memoryFrames);
    best.values[0] += (ridge * gram.values[0] + TINY) * this.tuning.gain;
    for (let entry = 0; entry < FEATURES * SAMPLE; entry += SAMPLE + 1)
      gram.values[entry] += ridge * gram.values[entry] + TINY;
    try {
      solveFactorised(factorise(gram), best);
    } catch {
      // The sums have overflowed, which must not end the loop's thread.
      return this.forget();
    }
    const solution = best.row(0);
    for (let halving = 0; halving <= HALVINGS; halving++) {
      if (isStable(solution, this.tuning)) return weights.set(solution);
      solution.forEach((weight, feature) => (solution[feature] = (weight + weights[feature]) / 2));
    }
  }
}
