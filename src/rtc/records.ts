// What the loop publishes about every frame. Metrics, viewers, procedures and the trainer all read these two rings.
import { type BenchDescription, type Entry, Ring, type SharedRing } from '../hal/index.js';

/** Frames whose pixels are held: for a busy trainer, a stalled disk, and the recording of a trip. */
export const DETAIL_SLOTS = 4096;

const SCALARS = [
  'frame',
  'publishedUs',
  // From the frame being published, and from the loop taking it, to the command being published.
  'latencyUs',
  'computeUs',
  // The first part of that, and what followed the command before: deferred work, and collecting garbage.
  'reconstructUs',
  'deferredUs',
  'collectUs',
  'controller',
  // 1 while a procedure's script is played.
  'scripted',
  // The loaded policy's id, whose 12 hexadecimal digits fit a double; 0 for none.
  'policy',
  // Frames passed over just before this one, and 1 if the command missed its exposure.
  'skipped',
  'late',
  // Records in a row, ending here, that one controller acted on with no gap and no late command.
  'streak',
  'saturated',
  // The observation's rms over the pupil, in command units.
  'residual',
  // The signed rms of this frame's dither, in the same units.
  'dither',
  // See light-meter.ts.
  'light',
  'diffractedLight',
] as const;

type Scalar = (typeof SCALARS)[number];
type Vector = 'observation' | 'action';
/** `correction` is the loop's own channel of `command`. `coefficients` is the observation by mode, padded with zeros. */
type Detail = 'pixels' | 'command' | 'correction' | 'coefficients' | 'setpoint';

export type RecordRing = Ring<Scalar, Vector>;
export type DetailRing = Ring<never, Detail>;
export type LoopRecord = Entry<Scalar, Vector | Detail>;
export type RecordVector = Vector | Detail;

/** The same index names the same frame in both. The long one is the replay buffer; details are kept for seconds. */
export interface SharedTelemetry {
  records: SharedRing<Scalar, Vector>;
  details: SharedRing<never, Detail>;
}

export interface RecordSpan {
  first: number;
  count: number;
}

export const policyNumber = (id: string): number => parseInt(id, 16);
export const policyIdOf = (number: number): string => number.toString(16).padStart(12, '0');

export function createTelemetry({ mirror, camera }: BenchDescription, recordSlots: number): SharedTelemetry {
  const cells = mirror.geometry.actuatorMap.length;
  const details = {
    pixels: camera.shape[0] * camera.shape[1],
    command: cells,
    correction: cells,
    coefficients: cells,
    setpoint: cells,
  };
  return {
    records: Ring.create({ capacity: recordSlots, scalars: SCALARS, vectors: { observation: cells, action: cells } })
      .shared,
    details: Ring.create({ capacity: DETAIL_SLOTS, scalars: [], vectors: details }).shared,
  };
}

/** Both rings as one. */
export class Telemetry {
  readonly records: RecordRing;
  readonly details: DetailRing;

  constructor(readonly shared: SharedTelemetry) {
    this.records = new Ring(shared.records);
    this.details = new Ring(shared.details);
  }

  /** The first frame whose details can be read in place, clear of the slots that the loop is about to overwrite. */
  get oldestSafe(): number {
    return this.records.count - this.details.shared.capacity / 2;
  }

  blank(): LoopRecord {
    return { ...this.records.blank(), ...this.details.blank() };
  }

  /** Details first, so that a reader who sees a record finds them too. */
  write(record: LoopRecord): void {
    this.details.write(record);
    this.records.write(record);
  }

  read(index: number, into: LoopRecord): boolean {
    return this.records.read(index, into) && this.details.read(index, into);
  }

  /** A copy, or undefined if the frame is no longer held. */
  copy(index: number, name: RecordVector): Float32Array | undefined {
    const isLong = name === 'observation' || name === 'action';
    const values = (isLong ? this.records.vector(index, name) : this.details.vector(index, name)).slice();
    return index >= (isLong ? this.records : this.details).oldest ? values : undefined;
  }
}
