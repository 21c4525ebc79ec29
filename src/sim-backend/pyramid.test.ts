import * as tf from '@tensorflow/tfjs';
import { expect, it } from 'vitest';
import { difference, relativeError, sum } from '../../tests/support/numbers.js';
import { forEachWavefront, referenceFrames, referencePupil } from '../../tests/support/reference.js';
import { pupilField } from './field.js';
import { describePyramid, pyramidIntensity } from './pyramid.js';

const framesOf = (geometry: Parameters<typeof pyramidIntensity>[1]): Promise<Float32Array[]> =>
  forEachWavefront((pathNm, pupil) =>
    tf.div(pyramidIntensity(pupilField(pathNm, pupil, 850), geometry), sum(referencePupil)),
  );

it.each([
  ['wide', 4, 2],
  ['compact', 2, 1],
])("gives HCIPy's frames and signals in the %s geometry", async (name, padding, separation) => {
  const frames = await framesOf({ pupilPixels: 64, padding, separation, binning: 4, marginPixels: 64 });
  const expected = referenceFrames(`pyramid_${name}_mod0`);
  const frameErrors = frames.map((frame, index) => relativeError(frame, expected[index]));
  const signalErrors = frames
    .slice(1)
    .map((frame, index) => relativeError(difference(frame, frames[0]), difference(expected[index + 1], expected[0])));
  expect(frames).toHaveLength(17);
  expect(Math.max(...frameErrors)).toBeLessThan(1e-4);
  expect(Math.max(...signalErrors)).toBeLessThan(1e-3);
});

it('reads out the same pixels around each pupil image when the margin is narrow', async () => {
  const geometry = { pupilPixels: 64, padding: 4, separation: 2, binning: 4, marginPixels: 1 };
  const frames = await framesOf(geometry);
  const isRead = (line: number): boolean => line % 32 >= 7 && line % 32 < 25;
  const expected = referenceFrames('pyramid_wide_mod0')[15].filter(
    (_, pixel) => isRead(pixel >> 6) && isRead(pixel % 64),
  );
  expect(relativeError(frames[15], expected)).toBeLessThan(1e-4);
  expect(describePyramid(geometry)).toMatchObject({
    shape: [36, 36],
    pupils: [{ y: 8.5, x: 8.5, diameter: 16 }, { x: 26.5 }, {}, {}],
  });
});
