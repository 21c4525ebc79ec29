// Draws training windows from recorded frames, in place.
import type { Arrays, Random } from '../compute/index.js';

/** Consecutive records. A writer on another thread may overwrite the oldest at any time. */
export interface Experience {
  readonly oldest: number;
  readonly count: number;
  /** How many usable records end at this one without a gap, a late command or a reset. */
  streak(index: number): number;
  /** `residual` is the best that is known of the true residual in that frame. */
  vector(index: number, name: 'observation' | 'action' | 'residual'): Float32Array;
}

/** Windows that end at a time t: the history up to o_t and a_t, then o_{t+1}, and the residual that a_t left. */
export type Batch = Arrays<'observations' | 'actions' | 'next' | 'outcome'>;

export interface BatchLayout {
  batch: number;
  history: number;
  delayFrames: number;
  cells: number;
}

const ATTEMPTS = 200;

/** A random record that ends a streak of at least `length`, or undefined if such records are too rare to find. */
export function drawStreakEnd(experience: Experience, length: number, random: Random): number | undefined {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const first = experience.oldest + length - 1;
    const span = experience.count - first;
    if (span <= 0) return undefined;
    // After a long pause nearly all of a ring is unusable, so later attempts close in on its newest records.
    const reach = Math.ceil(span / 2 ** Math.max(0, (attempt - ATTEMPTS / 2) / 8));
    const end = first + span - reach + random.below(reach);
    if (experience.streak(end) >= length) return end;
  }
  return undefined;
}

export class ReplaySampler {
  private readonly batch: Batch;

  constructor(
    private readonly layout: BatchLayout,
    private readonly random: Random,
  ) {
    const planes = (count: number): Float32Array => new Float32Array(layout.batch * count * layout.cells);
    this.batch = {
      observations: planes(layout.history),
      actions: planes(layout.history),
      next: planes(1),
      outcome: planes(1),
    };
  }

  /** Eq. 10. Where the online buffer has nothing to give, the warm-up buffer fills in. Valid until the next draw. */
  draw(warmUp: Experience, online?: Experience, warmUpShare = 1): Batch {
    const fromWarmUp = Math.round(warmUpShare * this.layout.batch);
    for (let sample = 0; sample < this.layout.batch; sample++) {
      if (online && sample >= fromWarmUp && this.fill(sample, online)) continue;
      if (!this.fill(sample, warmUp)) {
        throw new Error(
          `the warm-up buffer holds too few runs of ${this.layout.history + this.layout.delayFrames} frames without a miss; lower the frame rate, or give the loop a free core`,
        );
      }
    }
    return this.batch;
  }

  private fill(sample: number, experience: Experience): boolean {
    const { history, delayFrames, cells } = this.layout;
    const end = drawStreakEnd(experience, history + delayFrames, this.random);
    if (end === undefined) return false;
    const now = end - delayFrames;
    const first = now - history + 1;
    for (let plane = 0; plane < history; plane++) {
      const offset = (sample * history + plane) * cells;
      this.batch.observations.set(experience.vector(first + plane, 'observation'), offset);
      this.batch.actions.set(experience.vector(first + plane, 'action'), offset);
    }
    this.batch.next.set(experience.vector(now + 1, 'observation'), sample * cells);
    this.batch.outcome.set(experience.vector(end, 'residual'), sample * cells);
    return first >= experience.oldest;
  }
}
