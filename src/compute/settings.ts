import { z } from 'zod';

export const ENGINES = ['cpu', 'cuda', 'webgpu', 'tensorflow'] as const;

export const engineSettings = z
  .strictObject({
    name: z.enum(ENGINES).default('cpu').describe('What runs the tensor programs.'),
    threads: z
      .int()
      .min(0)
      .max(256)
      .default(0)
      .describe(
        'Threads that one program may use on the `cpu` engine. 0 is one for the loop, and the free cores for a large trainer or simulator.',
      ),
  })
  .prefault({});

export const frameEngineSettings = engineSettings
  .unwrap()
  .extend({
    precision: z
      .enum(['int8', 'float32'])
      .default('int8')
      .describe('`int8` runs the large matrices and layers of a frame in 8 bits, on the `cpu` engine.'),
  })
  .prefault({});

export type FrameEngineSettings = z.infer<typeof frameEngineSettings>;
export type Precision = FrameEngineSettings['precision'];
export type EngineSettings = z.infer<typeof engineSettings>;
export type EngineName = EngineSettings['name'];
