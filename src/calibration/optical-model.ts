// What a fit of a pyramid bench's optics gives, beside the mirror's registration. It is enough to build a twin from.
import { z } from 'zod';
import { pupilImage } from '../hal/index.js';

/** A fit that leaves more of the frames' variance than this is not used. */
export const MOST_UNEXPLAINED = 0.1;

export const opticalModelSchema = z.object({
  /** By row and then by column. */
  pupils: z.array(pupilImage).length(4),
  /** In diameters. It is more than theirs if the camera reads out four windows. */
  separation: z.number().min(1),
  lampWavelengthNm: z.number().positive(),
  lampObstruction: z.number().min(0).max(0.6),
  /** The usual actuator's stroke over `mirror.unitNm`. Its sign is only a convention of the pyramid. */
  gain: z.number(),
  /** Each cell's, over that. */
  gains: z.array(z.number().positive()),
  /** Gaussians whose weights sum to 1. */
  influence: z.array(z.object({ coupling: z.number().positive().max(1), weight: z.number() })).min(1),
  quadraticPerUm: z.number(),
  /** What the sensor sees of the flat: Noll's modes from tip on. */
  staticNm: z.array(z.number()),
  countsPerElectron: z.number().positive(),
});

export type OpticalModel = z.infer<typeof opticalModelSchema>;
