import { z } from 'zod';

export const ENGINES = ['cpu', 'cuda', 'webgpu', 'tensorflow'] as const;

export const engineSettings = z
  .strictObject({
    name: z.enum(ENGINES).default('cpu').describe('What runs the tensor programs.'),
    threads: z.int().min(1).max(256).default(1).describe('Threads that one program may use on the `cpu` engine.'),
  })
  .prefault({});

export type EngineSettings = z.infer<typeof engineSettings>;
export type EngineName = EngineSettings['name'];
