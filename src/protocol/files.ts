// Files go up and down over HTTP: `POST /api/KIND` and `GET /api/KIND/ID`. These are their query strings.
import { z } from 'zod';
import { calibrationBase, type CalibrationEntry, label, type PolicyEntry } from './models.js';

export const CALIBRATION_PARTS = ['bundle', 'flat', 'actuator-map', 'modes', 'interaction', 'reconstructor'] as const;

export const uploads = {
  policies: z.strictObject({
    label: label.default(''),
    leak: z.coerce.number<number>().min(0).max(1).default(0.99),
    actionLimit: z.coerce.number<number>().positive().default(0.08),
    order: z.enum(['rows', 'columns']).optional(),
  }),
  calibrations: z.strictObject({
    label: label.default(''),
    part: z.enum(CALIBRATION_PARTS).default('bundle'),
    from: calibrationBase,
  }),
};

/** The first is the default. */
export const DOWNLOAD_FORMATS = {
  policies: ['safetensors', 'onnx', 'onnx-frame'],
  calibrations: ['fits', 'toml'],
  recordings: ['fits', 'aot'],
} as const;

export const MAX_UPLOAD_BYTES = 256 * 2 ** 20;

export type UploadKind = keyof typeof uploads;
export type UploadOptions<Kind extends UploadKind> = z.output<(typeof uploads)[Kind]>;
export type Uploaded = { policies: PolicyEntry; calibrations: CalibrationEntry };
export type FileKind = keyof typeof DOWNLOAD_FORMATS;
export type Format<Kind extends FileKind> = (typeof DOWNLOAD_FORMATS)[Kind][number];
