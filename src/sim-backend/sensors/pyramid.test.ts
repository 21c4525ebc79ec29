import { expect, it } from 'vitest';
import { relativeError, runOnce, sum } from '../../../tests/support/numbers.js';
import { framesOf, referenceImage } from '../../../tests/support/reference.js';
import { defineProgram, Random } from '../../compute/index.js';
import { annularPupil } from '../../optics/index.js';
import { pupilField, pupilOf } from '../field.js';
import { sensorSettings } from '../settings.js';
import { pyramid } from './pyramid.js';

async function frameOf(pathNm: Float32Array, settings: object): Promise<Float32Array> {
  const pupilPixels = Math.sqrt(pathNm.length);
  const pupil = pupilOf(annularPupil(pupilPixels, 0.14));
  const program = defineProgram({ pathNm: [pupilPixels, pupilPixels] }, (inputs) => ({
    frame: pyramid.intensity(pupilField(inputs.pathNm, pupil, 850), { ...sensorSettings.parse(settings), pupilPixels }),
  }));
  return (await runOnce(program, { pathNm })).frame.map((value) => value / pupil.flux);
}

it('reads out the same pixels around each pupil image when the margin is narrow', async () => {
  const isRead = (line: number): boolean => line % 32 >= 7 && line % 32 < 25;
  const expected = framesOf(referenceImage('pyramid_wide_mod0'))[15].filter(
    (_, pixel) => isRead(pixel >> 6) && isRead(pixel % 64),
  );
  expect(relativeError(await frameOf(framesOf(referenceImage('opd'))[15], {}), expected)).toBeLessThan(1e-4);
  expect(pyramid.describe({ ...sensorSettings.parse({}), pupilPixels: 64 })).toMatchObject({
    shape: [36, 36],
    pupils: [{ y: 8.5, x: 8.5, diameter: 16 }, { x: 26.5 }, {}, {}],
  });
});

it.each([
  [21, 2, 1],
  [21, 4, 1],
  [20, 3.2, 1.5],
  [22, 4, 2],
])('loses no light with %i pixels, padding %d and separation %d', async (pixels, padding, separation) => {
  const frame = await frameOf(new Random(1).normals(pixels ** 2, 50), {
    padding,
    separation,
    binning: 1,
    marginPixels: 64,
  });
  expect(sum(frame)).toBeCloseTo(1, 4);
});
