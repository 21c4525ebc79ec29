// A stretch of closed loop, watched once it has settled after a change.
import { mean } from '../compute/index.js';
import type { Needs } from '../system/index.js';

const SETTLING_FRAMES = 100;

export interface TelemetrySample {
  pixels: Float32Array[];
  coefficients: Float32Array[];
  residuals: number[];
  /** Null where the bench cannot measure it. */
  diffractedLight: number | null;
  strehl: number | null;
}

export async function sampleTelemetry(
  { loop, science }: Needs<'loop' | 'science'>,
  frames: number,
  signal: AbortSignal,
): Promise<TelemetrySample> {
  const { records, telemetry } = loop;
  const first = (await loop.call.passFrames(SETTLING_FRAMES + frames)).first + SETTLING_FRAMES;
  signal.throwIfAborted();
  const indices = Array.from({ length: frames }, (_, offset) => first + offset);
  const copies = (name: 'pixels' | 'coefficients'): Float32Array[] =>
    indices.flatMap((index) => telemetry.copy(index, name) ?? []);
  const diffractedLight = mean(records.column('diffractedLight', first, frames));
  return {
    pixels: copies('pixels'),
    coefficients: copies('coefficients'),
    residuals: records.column('residual', first, frames),
    diffractedLight: Number.isFinite(diffractedLight) ? diffractedLight : null,
    strehl: science.strehl(records.scalar(first, 'frame'), records.scalar(first + frames - 1, 'frame')) ?? null,
  };
}
