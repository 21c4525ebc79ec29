import { z } from 'zod';

export const engineSettings = z
  .strictObject({
    name: z.enum(['cpu']).default('cpu').describe('What runs the tensor programs.'),
    threads: z.int().min(1).max(256).default(1).describe('Threads that one program may use.'),
  })
  .prefault({});

export type EngineSettings = z.infer<typeof engineSettings>;
