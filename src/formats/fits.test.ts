import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { readFits, writeFits } from './fits.js';
import { expectOnlyFormatErrors, float32Image } from '../../tests/support/arbitraries.js';

const text = fc.stringMatching(/^[ -~]{0,29}[!-~]$/);

it('reads back the images and cards that it wrote', async () => {
  const cards = fc.record({
    NOTE: text,
    LEVEL: fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0),
    FLAG: fc.boolean(),
  });
  await fc.assert(
    fc.property(fc.array(fc.tuple(float32Image, cards), { minLength: 1, maxLength: 3 }), (units) => {
      const images = units.map(([image, header]) => ({ ...image, header: { ...header } }));
      expect(readFits(writeFits(images))).toMatchObject(images);
    }),
  );
});

it('meets a damaged file with a format error or nothing', async () => {
  const image = { header: {}, shape: [2, 3], data: new Float32Array(6) };
  await expectOnlyFormatErrors(writeFits([image, image]), readFits);
});

it('says when the data are cut short', () => {
  const file = writeFits([{ header: {}, shape: [40, 40], data: new Float32Array(1600) }]);
  expect(() => readFits(file.subarray(0, 5000))).toThrow('cut short');
});

it('scales by a BSCALE in any spelling, and refuses one that is no number', () => {
  const file = Buffer.from(writeFits([{ header: { BSCALE: 123_456 }, shape: [1], data: Float32Array.of(4) }])).toString(
    'latin1',
  );
  const scaledBy = (text: string) => readFits(Buffer.from(file.replace('123456', text), 'latin1'))[0].data[0];
  expect(['5.0d-1', '5.0D-1', '  +.50'].map(scaledBy)).toEqual([2, 2, 2]);
  expect(() => scaledBy('  half')).toThrow('no valid BSCALE');
});
