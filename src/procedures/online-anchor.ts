// A policy that stays put while learning goes on. Held only to the last one, each policy could be a little worse for ever.
import type { Trainable } from '../learning/index.js';

// One update's ratio scatters by about 0.07, so only several in a row count.
const WORSE_UPDATES = 2;
const BETTER_UPDATES = 5;
const BETTER_RATIO = 0.9;

export class Anchor {
  private ratios: number[] = [];

  constructor(public policy: Trainable) {}

  /**
   * Takes the live policy's error over the anchor's, on the same frames, and says whether learning has slid.
   * A policy that has stayed clearly better becomes the anchor.
   */
  judge(live: Trainable, ratio: number, tolerance: number): 'slid' | 'held' {
    this.ratios = [...this.ratios, ratio].slice(-BETTER_UPDATES);
    const hasStayed = (updates: number, isSo: (ratio: number) => boolean): boolean =>
      this.ratios.length >= updates && this.ratios.slice(-updates).every(isSo);
    const hasSlid = hasStayed(WORSE_UPDATES, (one) => one > tolerance);
    if (hasSlid) this.moveTo(this.policy);
    else if (hasStayed(BETTER_UPDATES, (one) => one < BETTER_RATIO)) this.moveTo(live);
    return hasSlid ? 'slid' : 'held';
  }

  moveTo(policy: Trainable): void {
    [this.policy, this.ratios] = [policy, []];
  }
}
