import { z } from 'zod';

export const storeSettings = z
  .strictObject({
    policies: z
      .int()
      .min(4)
      .max(10_000)
      .default(100)
      .describe("Policies that are kept. The trainer's unlabelled ones are thinned out, the older the more."),
    saveEverySeconds: z
      .number()
      .min(0.1)
      .max(1e6)
      .default(10)
      .describe('How often what the trainer has learned is stored.'),
    tripRecordings: z.int().min(1).max(1000).default(10).describe('Unlabelled recordings of trips that are kept.'),
    reserveMiB: z
      .number()
      .min(0)
      .max(1e12)
      .default(512)
      .describe('A recording ends when less than this is free on the disk.'),
  })
  .prefault({});
