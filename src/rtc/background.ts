// The channels that lie under the loop's own: the flat, an operator's offset, and turbulence played without end.
// They move smoothly, but for `clear`.
import type { MirrorDescription } from '../hal/index.js';
import { Ramp } from './ramp.js';
import { strokeFit } from './script.js';

const FADE_FRAMES = 50;

export class Background {
  readonly sum: Float32Array;
  readonly flat: Ramp;
  offset: Ramp;
  private readonly none: Float32Array;
  /** Each is [frames, cells]. The first is playing. */
  private stretches: Float32Array[] = [];
  private position = 0;
  private isPlaying = false;
  private gain = 0;

  constructor(
    private readonly mirror: MirrorDescription,
    flat: Float32Array,
  ) {
    this.none = new Float32Array(flat.length);
    this.sum = flat.slice();
    this.flat = new Ramp(flat);
    this.offset = new Ramp(this.none);
  }

  /** Nothing is on its way in or out. */
  get isSettled(): boolean {
    return this.flat.isStill && this.offset.isStill && (this.isPlaying || this.stretches.length === 0);
  }

  get wantsTurbulence(): boolean {
    return !this.isPlaying || this.stretches.length < 3;
  }

  queueTurbulence(stretch: Float32Array): void {
    this.stretches.push(stretch);
    this.isPlaying = true;
  }

  stopTurbulence(): void {
    this.isPlaying = false;
  }

  /** Back to the flat alone, at once. Says whether there was more. */
  clear(): boolean {
    const hadMore = this.stretches.length > 0 || !this.offset.isStill || this.offset.values.some(Boolean);
    [this.stretches, this.position, this.isPlaying, this.gain] = [[], 0, false, 0];
    this.offset = new Ramp(this.none);
    this.sum.set(this.flat.values);
    return hadMore;
  }

  /** `frames` have passed since the last call; the wind does not wait for a missed one. */
  advance(frames: number): void {
    const { sum, flat, offset } = this;
    if (this.isSettled && !this.isPlaying) return;
    flat.step();
    offset.step();
    for (let cell = 0; cell < sum.length; cell++) sum[cell] = flat.values[cell] + offset.values[cell];
    if (this.stretches.length === 0) return;

    const shape = this.nextShape(frames);
    const faded = this.gain + (this.isPlaying ? 1 : -1) / FADE_FRAMES;
    this.gain = Math.max(0, Math.min(faded, strokeFit(shape, sum, this.mirror)));
    for (let cell = 0; cell < sum.length; cell++) sum[cell] += this.gain * shape[cell];
    if (this.gain === 0 && !this.isPlaying) [this.stretches, this.position] = [[], 0];
  }

  /** If the queue runs dry, the last shape stays. */
  private nextShape(frames: number): Float32Array {
    const cells = this.sum.length;
    this.position += frames * cells;
    while (this.stretches.length > 1 && this.position >= this.stretches[0].length)
      this.position -= this.stretches.shift()!.length;
    this.position = Math.min(this.position, this.stretches[0].length - cells);
    return this.stretches[0].subarray(this.position, this.position + cells);
  }
}
