// What every entry of the store has.
import { z } from 'zod';

export const id = z.string().regex(/^[0-9a-f]{12}$/, 'must be an id of 12 hexadecimal digits');
export const label = z.string().max(200);
export const pair = z.tuple([z.number(), z.number()]);

export const entry = z.object({ id, created: z.iso.datetime(), label });

export const madeWith = z
  .record(z.string(), z.unknown())
  .nullable()
  .default(null)
  .describe('The version of the method, and the settings that shaped it.');
