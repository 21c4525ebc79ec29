import * as fc from 'fast-check';
import { expect } from 'vitest';
import { sizeOf } from '../../src/compute/index.js';
import { ValidationError } from '../../src/errors.js';

export const float32Image = fc
  .array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 3 })
  .chain((shape) =>
    fc.float32Array({ minLength: sizeOf(shape), maxLength: sizeOf(shape) }).map((data) => ({ shape, data })),
  );

/** Changes a few bytes of the file, mostly in its head, or cuts it short. */
export async function expectOnlyFormatErrors(file: Uint8Array, read: (bytes: Uint8Array) => unknown): Promise<void> {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('0123456789-eE. ')));
  const edits = fc.array(fc.tuple(fc.oneof(fc.nat(Math.min(file.length - 1, 600)), fc.nat(file.length - 1)), byte), {
    maxLength: 4,
  });
  let refused = 0;
  await fc.assert(
    fc.property(edits, fc.option(fc.nat(file.length), { freq: 2, nil: undefined }), (changes, length) => {
      const damaged = Uint8Array.from(file.subarray(0, length));
      for (const [offset, value] of changes) damaged[offset] = value;
      try {
        read(damaged);
      } catch (error) {
        if (!(error instanceof ValidationError)) throw error;
        refused++;
      }
    }),
    { numRuns: 10 * fc.readConfigureGlobal().numRuns! },
  );
  expect(refused).toBeGreaterThan(200);
}
