// The frames gathered before the sky. They are kept for good, so that the models remember bad actions and other weather.
import type { Arrays } from '../compute/index.js';
import type { Experience } from './replay.js';

const WARM_UP_VECTORS = ['observation', 'action', 'residual'] as const;
type VectorName = (typeof WARM_UP_VECTORS)[number];

/** `streak` has one value per frame; the others have one image per frame. */
export type WarmUpArrays = Arrays<VectorName | 'streak'>;

export class WarmUpBuffer implements Experience {
  /** Its owner may give up the frames before this one. */
  oldest = 0;
  private readonly cells: number;

  constructor(
    private readonly arrays: WarmUpArrays,
    public count = arrays.streak.length,
  ) {
    this.cells = arrays.action.length / arrays.streak.length;
  }

  static empty(capacity: number, cells: number): WarmUpBuffer {
    const images = (): Float32Array => new Float32Array(capacity * cells);
    return new WarmUpBuffer(
      { observation: images(), action: images(), residual: images(), streak: new Float32Array(capacity) },
      0,
    );
  }

  streak(index: number): number {
    return this.arrays.streak[index];
  }

  vector(index: number, name: VectorName): Float32Array {
    return this.arrays[name].subarray(index * this.cells, (index + 1) * this.cells);
  }

  append(frame: Arrays<VectorName>, streak: number): void {
    for (const name of WARM_UP_VECTORS) this.vector(this.count, name).set(frame[name]);
    this.arrays.streak[this.count++] = streak;
  }

  /** Per grid cell, of the median frame, which the violent first frames of an episode do not sway. */
  typicalRms(name: VectorName): number {
    const perFrame = Float32Array.from({ length: this.count }, (_, index) =>
      Math.sqrt(this.vector(index, name).reduce((sum, value) => sum + value * value, 0) / this.cells),
    );
    const moving = perFrame.filter((rms) => rms > 0).sort();
    if (moving.length === 0) throw new Error(`every ${name} in the warm-up buffer is zero`);
    return moving[moving.length >> 1];
  }

  /** A copy of at most so many of the newest frames. */
  newest(frames: number): WarmUpArrays {
    const first = Math.max(this.oldest, this.count - frames);
    const used = (name: VectorName): Float32Array =>
      this.arrays[name].slice(first * this.cells, this.count * this.cells);
    const streak = this.arrays.streak.slice(first, this.count);
    return { observation: used('observation'), action: used('action'), residual: used('residual'), streak };
  }
}
