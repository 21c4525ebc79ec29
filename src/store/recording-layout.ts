// What a recording's FITS files hold. A piece and a whole export are laid out alike; see docs/files.md.
import type { Calibration } from '../calibration/index.js';
import { CONTROLLERS } from '../controllers/index.js';
import type { Column, Row } from '../formats/index.js';
import type { BenchDescription } from '../hal/index.js';
import type { RecordedStream } from '../protocol/index.js';
import { type LoopRecord, policyIdOf, type RecordVector } from '../rtc/index.js';

export const FORMAT = 'pclb-recording';
export const VERSION = 1;
export const TABLE = 'FRAMES';

export const COLUMNS: Column[] = [
  { name: 'FRAME', format: 'K' },
  { name: 'TIME', format: 'D', unit: 's' },
  { name: 'SKIPPED', format: 'K' },
  { name: 'LOST', format: 'K' },
  { name: 'LATE', format: 'K' },
  { name: 'STREAK', format: 'K' },
  { name: 'SATURATED', format: 'K' },
  { name: 'LATENCY', format: 'D', unit: 'us' },
  { name: 'RESIDUAL', format: 'D', unit: 'nm' },
  { name: 'CONTROLLER', format: '12A' },
  { name: 'POLICY', format: '12A' },
];

/** `epochS` is the Unix time at which `nowUs` was zero. */
export function rowOf(record: LoopRecord, lost: number, epochS: number, unitNm: number): Row {
  return {
    FRAME: record.frame,
    TIME: epochS + record.publishedUs / 1e6,
    SKIPPED: record.skipped,
    LOST: lost,
    LATE: record.late,
    STREAK: record.streak,
    SATURATED: record.saturated,
    LATENCY: record.latencyUs,
    RESIDUAL: record.residual * unitNm,
    CONTROLLER: CONTROLLERS[record.controller],
    POLICY: record.policy ? policyIdOf(record.policy) : '',
  };
}

export const vectorOf = (stream: RecordedStream): RecordVector => (stream === 'sensor' ? 'pixels' : stream);

/** Of one frame. */
export function shapeOf(
  stream: RecordedStream,
  { bench, calibration }: { bench: BenchDescription; calibration?: Calibration },
): number[] {
  const across = bench.mirror.geometry.actuatorsAcross;
  if (stream === 'coefficients') return [calibration?.basis.count ?? 1];
  return stream === 'sensor' ? bench.camera.shape : [across, across];
}
