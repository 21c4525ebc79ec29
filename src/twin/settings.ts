import { z } from 'zod';
import { filters, layers } from '../learning/index.js';

export const twinSettings = z
  .strictObject({
    use: z
      .enum(['auto', 'always', 'never'])
      .default('auto')
      .describe(
        "Whether a bootstrap trains on the twin. `auto` does if the lamp's pupil or colour is not the star's. `never` also keeps it off the sky.",
      ),
    effort: z.int().min(1).max(16).default(2).describe('Such a bootstrap has so many times the rounds and the steps.'),
    layers: layers.default(5).describe('Convolutions in the reconstructor that it trains.'),
    filters: filters.default(32).describe('Channels in each hidden layer of that reconstructor.'),
    magnitude: z
      .tuple([z.number().min(-5).max(20), z.number().min(-5).max(20)])
      .refine(([low, high]) => low <= high, 'must be [lowest, highest]')
      .default([4, 9.5])
      .describe('Range of the stars that a bootstrap prepares for, whatever the lamp can show.'),
  })
  .prefault({});

export type TwinSettings = z.infer<typeof twinSettings>;
