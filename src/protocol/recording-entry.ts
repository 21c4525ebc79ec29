// A stored recording, as it is listed.
import { z } from 'zod';
import { entry, id } from './entries.js';

export const recordedStream = z.enum([
  'sensor',
  'observation',
  'coefficients',
  'action',
  'correction',
  'command',
  'setpoint',
]);

export const recordingEntry = entry.extend({
  origin: z.enum(['operator', 'trip']),
  streams: z.array(recordedStream),
  calibration: id.nullable(),
  ending: z.string().nullable().describe('Why it ended; null while it runs.'),
  frames: z.int(),
  missed: z.int().describe('Frames that the loop skipped.'),
  lost: z.int().describe('Records that the recorder did not reach in time.'),
  bytes: z.int(),
});

export type RecordedStream = z.infer<typeof recordedStream>;
export type RecordingEntry = z.infer<typeof recordingEntry>;
