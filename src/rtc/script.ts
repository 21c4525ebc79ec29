// A stretch of frames that a procedure has planned: turbulence for the mirror to play, and noise for the actions.
import type { MirrorDescription } from '../hal/index.js';
import { RAMP_FRAMES } from './guard/guarded-mirror.js';

// The rest of the stroke is left for noise and overshoot.
const TURBULENCE_STROKE_SHARE = 0.9;

export interface ScriptPlan {
  frames: number;
  /** [frames, cells]. It fades in from its first shape before the controller starts. */
  turbulence?: Float32Array;
  /** [frames, cells], added to the controller's actions. */
  noise?: Float32Array;
}

/** The largest factor, up to 1, at which these shapes fit in the stroke that `under` leaves free. */
export function strokeFit(
  shapes: Float32Array,
  under: Float32Array,
  { strokeMin, strokeMax }: MirrorDescription,
): number {
  let fit = 1;
  for (let index = 0; index < shapes.length; index++) {
    const free = (shapes[index] > 0 ? strokeMax : strokeMin) - under[index % under.length];
    if (shapes[index] !== 0) fit = Math.min(fit, (TURBULENCE_STROKE_SHARE * free) / shapes[index]);
  }
  return Math.max(0, fit);
}

export class Script {
  private firstFrame: number | undefined;
  private step = -1;

  constructor(
    private readonly plan: ScriptPlan,
    private readonly cells: number,
  ) {}

  get isFadingIn(): boolean {
    return this.step < 0;
  }

  /** Moves to this frame and sets the turbulence channel. False once the script is over. */
  advance(frame: number, channel: Float32Array): boolean {
    this.firstFrame ??= frame;
    // Wind does not wait for a missed frame.
    this.step = this.plan.turbulence ? frame - this.firstFrame - RAMP_FRAMES : this.step + 1;
    if (this.step >= this.plan.frames) return false;
    if (this.plan.turbulence) {
      const shape = this.turbulence(0);
      const fade = Math.min(1, (this.step + RAMP_FRAMES + 1) / RAMP_FRAMES);
      for (let cell = 0; cell < channel.length; cell++) channel[cell] = fade * shape[cell];
    }
    return true;
  }

  turbulence(framesAgo: number): Float32Array {
    return this.shapeAt(this.plan.turbulence!, Math.max(0, this.step - framesAgo));
  }

  /** The noise is applied as well as stored; otherwise the dynamics would learn that actions do nothing. */
  withNoise(action: Float32Array): Float32Array {
    if (!this.plan.noise) return action;
    return this.shapeAt(this.plan.noise, this.step).map((noise, cell) => action[cell] + noise);
  }

  private shapeAt(shapes: Float32Array, step: number): Float32Array {
    return shapes.subarray(step * this.cells, (step + 1) * this.cells);
  }
}
