import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { readSafetensors, writeSafetensors } from './safetensors.js';
import { expectOnlyFormatErrors, float32Image } from '../../tests/support/arbitraries.js';

it('reads back the tensors and metadata that it wrote', async () => {
  await fc.assert(
    fc.property(float32Image, float32Image, fc.string({ unit: 'grapheme' }), (a, b, note) => {
      const content = { metadata: { note }, tensors: { a, 'b.0': b } };
      expect(readSafetensors(writeSafetensors(content))).toEqual(content);
    }),
  );
});

it('meets a damaged file with a format error or nothing', async () => {
  const file = writeSafetensors({ metadata: { a: 'b' }, tensors: { x: { shape: [2, 3], data: new Float32Array(6) } } });
  await expectOnlyFormatErrors(file, readSafetensors);
});
