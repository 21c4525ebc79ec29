// A small known shake of the mirror in the closed loop.
import { clamp, Random } from '../compute/index.js';
import type { Controller } from '../controllers/index.js';

// The dither follows the mean residual over so many frames, within these limits.
const RESIDUAL_FRAMES = 100;
const RMS_NM = [0.5, 20];
// Slow enough for the loop to answer, and fast enough to be clear of the turbulence.
const SWAY_FRAMES = 16;

export const swayPhase = (frame: number): number => (2 * Math.PI * frame) / SWAY_FRAMES;

export interface DitherPlan {
  /** Commands of unit rms over the pupil. Frame n gets shape n modulo their count, with a random sign. */
  shapes: Float32Array[];
  /** Its rms over the residual's. */
  share: number;
  /** A command that is added as a sinusoid, for each unit of that rms. Without one, only the policy is disturbed. */
  sway?: Float32Array;
}

/** On the loop's thread. */
export class Dither {
  plan: DitherPlan | undefined;
  private readonly signs = new Random(0, 'dither');
  private residual = 0;

  constructor(private readonly unitNm: number) {}

  /** Writes this frame's into `channel`, and returns its signed rms. */
  shake(frame: number, { isPolicy }: Controller, lastResidual: number, channel: Float32Array): number {
    if (!this.plan || (!this.plan.sway && !isPolicy)) return channel.fill(0)[0];
    this.residual += (lastResidual - this.residual) / RESIDUAL_FRAMES;
    const rms = clamp(this.plan.share * this.residual * this.unitNm, RMS_NM[0], RMS_NM[1]) / this.unitNm;
    const [shape, height] = [this.plan.shapes[frame % this.plan.shapes.length], this.signs.below(2) ? rms : -rms];
    for (let cell = 0; cell < channel.length; cell++) channel[cell] = height * shape[cell];
    const [{ sway }, reach] = [this.plan, rms * Math.sin(swayPhase(frame))];
    if (sway) for (let cell = 0; cell < channel.length; cell++) channel[cell] += reach * sway[cell];
    return height;
  }
}
