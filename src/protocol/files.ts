// Files go up and down over HTTP: `POST /api/KIND` and `GET /api/KIND/ID`. These are their query strings.
import { z } from 'zod';
import { calibrationBase, type CalibrationEntry, id, label, type PolicyEntry } from './models.js';

export const CALIBRATION_PARTS = [
  'bundle',
  'flat',
  'actuator-map',
  'modes',
  'interaction',
  'reconstructor',
  'dark',
  'reference',
  'valid-pixels',
] as const;

export const ACTIVATIONS = ['leaky-relu', 'relu', 'tanh', 'sigmoid'] as const;

export const uploads = {
  policies: z.strictObject({
    label: label.default(''),
    leak: z.coerce.number<number>().min(0).max(1).optional(),
    actionLimit: z.coerce.number<number>().positive().max(1e9).optional(),
    order: z.enum(['rows', 'columns']).optional(),
    activation: z.enum(ACTIVATIONS).optional(),
    reconstructor: z.union([z.enum(['linear', 'live']), id], 'must be linear, live or the id of a policy').optional(),
    origin: z.enum(['import', 'trainer']).default('import'),
  }),
  calibrations: z.strictObject({
    label: label.default(''),
    part: z.enum(CALIBRATION_PARTS).default('bundle'),
    from: calibrationBase,
  }),
};

/** Of `GET /api/episode`. `from` is the `next` of the last answer. */
export const episodeQuery = z.strictObject({
  from: z.coerce.number<number>().int().min(0).optional(),
  frames: z.coerce.number<number>().int().min(1).max(10_000).optional(),
});

/** The first is the default. */
export const DOWNLOAD_FORMATS = {
  policies: ['safetensors', 'onnx', 'onnx-frame'],
  calibrations: ['fits', 'toml'],
  recordings: ['fits', 'aot'],
} as const;

/** A calibration may be as large as a file that Node reads in one piece, so that any stored one can be brought back. */
export const MAX_UPLOAD_BYTES: Record<UploadKind, number> = { policies: 256 * 2 ** 20, calibrations: 2047 * 2 ** 20 };

export type UploadKind = keyof typeof uploads;
export type UploadOptions<Kind extends UploadKind> = z.output<(typeof uploads)[Kind]>;
export type Uploaded = { policies: PolicyEntry; calibrations: CalibrationEntry };
export type FileKind = keyof typeof DOWNLOAD_FORMATS;
export type Format<Kind extends FileKind> = (typeof DOWNLOAD_FORMATS)[Kind][number];
