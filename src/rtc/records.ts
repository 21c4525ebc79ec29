// What the loop publishes about every frame. Metrics, viewers, procedures and the trainer all read these two rings.
import { type BenchDescription, Ring, type SharedRing } from '../hal/index.js';

/** A record's `controller` is an index into this list. */
export const CONTROLLERS = ['none', 'integrator', 'policy', 'expert', 'pokes'] as const;
export type ControllerName = (typeof CONTROLLERS)[number];

const SCALARS = [
  'frame',
  'publishedUs',
  // From the frame being published, and from the loop taking it, to the command being published.
  'latencyUs',
  'computeUs',
  'controller',
  'policyVersion',
  // Frames passed over just before this one, and 1 if the command missed its exposure.
  'skipped',
  'late',
  // Records in a row, ending here, under one controller with no gap and no late command.
  'streak',
  'saturated',
  // The observation's rms over the pupil, in command units.
  'residual',
  // See health.ts.
  'diffractedLight',
] as const;

type Scalar = (typeof SCALARS)[number];
type Vector = 'observation' | 'action' | 'command';

export type RecordRing = Ring<Scalar, Vector>;
export type LoopRecord = ReturnType<RecordRing['blank']>;

/** The same index names the same frame in both. Pixels are large, so they have a shorter ring of their own. */
export interface SharedTelemetry {
  records: SharedRing<Scalar, Vector>;
  frames: SharedRing<never, 'pixels'>;
}

export interface RecordSpan {
  first: number;
  count: number;
}

export function createTelemetry(
  { mirror, camera }: BenchDescription,
  recordSlots: number,
  frameSlots: number,
): SharedTelemetry {
  const cells = mirror.geometry.actuatorMap.length;
  const vectors = { observation: cells, action: cells, command: cells };
  return {
    records: Ring.create({ capacity: recordSlots, scalars: SCALARS, vectors }).shared,
    frames: Ring.create({ capacity: frameSlots, scalars: [], vectors: { pixels: camera.shape[0] * camera.shape[1] } })
      .shared,
  };
}
