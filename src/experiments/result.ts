// What one run gives, and its JSON file.
import { z } from 'zod';
import { mean } from '../compute/index.js';
import type { LongExposure } from '../hal/index.js';

export const RESULT_VERSION = 2;
export const MAX_NAME_LENGTH = 80;

/** What would act on a terminal, reorder a line or make an SVG file invalid. */
export const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Noncharacter_Code_Point}]/gu;

export const runName = z
  .string()
  .trim()
  .min(1)
  .max(MAX_NAME_LENGTH)
  .refine((name) => name.search(UNPRINTABLE) < 0);

// Not held to today's schemas, so that a result outlives a change of the settings.
const settings = z.record(z.string(), z.unknown());

const episode = z.object({
  strehl: z.number(),
  /** Minus the mean squared observation over the pupil, in nm². */
  reward: z.number(),
  /** Null where the camera has no pupil images. */
  diffractedLight: z.number().nullable(),
  reacquisitions: z.int(),
});

const firstVersion = z.object({
  format: z.literal('pclb-run'),
  version: z.literal(1),
  controller: z.string().regex(/^[\w-]{1,12}$/),
  r0M: z.number(),
  seed: z.int(),
  /** Covers the bench, the length and the sky but for r0 and the seed. */
  setup: z.string(),
  /** Covers every setting but r0 and the seed. */
  settingsId: z.string(),
  summary: z.string(),
  strehl: z.number(),
  episodes: z.array(episode).min(1),
  integrator: z.looseObject({ gain: z.number(), leak: z.number(), modeShare: z.number() }).optional(),
  learning: z.object({ swaps: z.int(), refusals: z.int(), rollbacks: z.int() }).optional(),
  seconds: z.number(),
  exposure: z
    .object({
      side: z.int().positive().multipleOf(2),
      samplesPerLambdaOverD: z.number().positive(),
      images: z.record(z.string().regex(/^[a-zA-Z]{1,32}$/), z.array(z.number())),
    })
    .refine(
      ({ side, images }) =>
        'psf' in images &&
        'coronagraph' in images &&
        Object.values(images).every((image) => image.length === side ** 2),
    ),
});

const secondVersion = firstVersion.extend({
  version: z.literal(RESULT_VERSION),
  name: runName.optional(),
  release: z.string(),
  methodVersion: z.int(),
  preset: z.string().optional(),
  settings,
  /** Of what the simulator's files hold. */
  maps: z.string(),
  /** What the controller saw through, which `reconstructor.kind = "auto"` leaves open. */
  reconstructor: z.enum(['linear', 'learned']),
  /** The ids of a policy that was given, and of one that the run made. */
  scoredPolicy: z.string().optional(),
  trainedPolicy: z.string().optional(),
  /** The controller's own settings, as the loop was closed with them. */
  tuned: settings.optional(),
  warmUpStrehls: z.array(z.number()).optional(),
});

const resultSchema = z.discriminatedUnion('version', [firstVersion, secondVersion]);

export type RunResult = z.infer<typeof secondVersion>;
/** As it is read from a file, which lacks the later keys if it is of version 1. */
export type StoredResult = Omit<z.infer<typeof firstVersion>, 'version'> &
  Partial<Omit<RunResult, 'version'>> & { version: number };
export type EpisodeResult = z.infer<typeof episode>;

export type Exposure = RunResult['exposure'];

/** Five digits are more than the sky's randomness leaves, and halve the file. */
export function stackExposures(exposures: (Exposure | LongExposure)[]): Exposure {
  const images = Object.keys(exposures[0].images).map((name) => {
    const averaged = Array.from(exposures[0].images[name], (_, pixel) =>
      mean(exposures.map((exposure) => exposure.images[name][pixel])),
    );
    return [name, averaged.map((value) => Number(value.toPrecision(5)))] as const;
  });
  return { ...exposures[0], images: Object.fromEntries(images) };
}

/** The episodes that count as converged: the last ten, or the later half of a short run. */
export const convergedEpisodes = (episodes: number): number => Math.min(10, Math.ceil(episodes / 2));

export const encodeResult = (result: RunResult): Uint8Array => new TextEncoder().encode(JSON.stringify(result));

export function decodeResult(bytes: Uint8Array): StoredResult {
  const stored: unknown = JSON.parse(new TextDecoder().decode(bytes));
  const { data, error } = resultSchema.safeParse(stored);
  if (data) return data;
  const later = z.object({ format: z.literal('pclb-run'), version: z.int().gt(RESULT_VERSION) }).safeParse(stored).data;
  if (later) throw new Error(`it has format version ${later.version}, and this release reads up to ${RESULT_VERSION}`);
  throw new Error(`it is not a result of \`pclb run --out\` (at ${JSON.stringify(error.issues[0].path.join('.'))})`);
}
