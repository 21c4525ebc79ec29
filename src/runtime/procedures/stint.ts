// A stretch of closed loop, watched once it has settled after a change.
import { mean } from '../../compute/index.js';
import type { Rig } from '../rig.js';

const SETTLING_FRAMES = 100;

export interface Stint {
  pixels: Float32Array[];
  coefficients: Float32Array[];
  residuals: number[];
  /** Null where the bench cannot measure it. */
  diffractedLight: number | null;
  strehl: number | null;
}

export async function watchStint(rig: Rig, frames: number, signal: AbortSignal): Promise<Stint> {
  const { records, telemetry } = rig;
  const first = (await rig.passFrames(SETTLING_FRAMES + frames)).first + SETTLING_FRAMES;
  signal.throwIfAborted();
  const indices = Array.from({ length: frames }, (_, offset) => first + offset);
  const copies = (name: 'pixels' | 'coefficients'): Float32Array[] =>
    indices.flatMap((index) => telemetry.copy(index, name) ?? []);
  const diffractedLight = mean(indices.map((index) => records.scalar(index, 'diffractedLight')));
  return {
    pixels: copies('pixels'),
    coefficients: copies('coefficients'),
    residuals: indices.map((index) => records.scalar(index, 'residual')),
    diffractedLight: Number.isFinite(diffractedLight) ? diffractedLight : null,
    strehl:
      rig.backend.science.strehl(records.scalar(first, 'frame'), records.scalar(first + frames - 1, 'frame')) ?? null,
  };
}
