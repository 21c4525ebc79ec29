// What one run gives, and its JSON file.
import { z } from 'zod';
import { mean } from '../compute/index.js';
import { integratorSettings } from '../controllers/index.js';
import type { LongExposure } from '../hal/index.js';

const episode = z.object({
  strehl: z.number(),
  /** Minus the mean squared observation over the pupil, in nm². */
  reward: z.number(),
  /** Null where the camera has no pupil images. */
  diffractedLight: z.number().nullable(),
  reacquisitions: z.int(),
});

const resultSchema = z.object({
  format: z.literal('pclb-run'),
  version: z.literal(1),
  controller: z.string().regex(/^[\w-]{1,12}$/),
  r0M: z.number(),
  seed: z.int(),
  /** Runs can be compared if they agree on `setup`, which covers the bench and the sky but for r0 and the seed. */
  setup: z.string(),
  /** Covers every setting but r0 and the seed. */
  settingsId: z.string(),
  summary: z.string(),
  strehl: z.number(),
  episodes: z.array(episode).min(1),
  integrator: integratorSettings.unwrap().optional(),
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

export type RunResult = z.infer<typeof resultSchema>;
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

export function decodeResult(bytes: Uint8Array): RunResult {
  const parsed = resultSchema.safeParse(JSON.parse(new TextDecoder().decode(bytes)));
  if (parsed.success) return parsed.data;
  throw new Error(
    `it is not a result of \`pclb run --out\` (at "${parsed.error.issues[0].path.map(String).join('.')}")`,
  );
}
