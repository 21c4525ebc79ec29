import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { relativeError, sum } from '../../tests/support/numbers.js';
import { forEachWavefront, referenceFrames, referencePupil } from '../../tests/support/reference.js';
import { annularPupil } from '../optics/index.js';
import { pupilField } from './field.js';
import { behindCoronagraph, focalImage, strehlRatio } from './science.js';

const lit = sum(referencePupil);
const { cases } = JSON.parse(readFileSync('tests/reference/cases.json', 'utf8')) as {
  cases: { strehl_on_axis: number }[];
};

it("has HCIPy's pupil", () => {
  expect(annularPupil(64, 0.14)).toEqual(referencePupil);
});

it("gives HCIPy's images", async () => {
  const images = await forEachWavefront((pathNm, pupil) => focalImage(pupilField(pathNm, pupil, 1650), lit, 64));
  const errors = referenceFrames('psf_h').map((expected, index) => relativeError(images[index], expected));
  expect(Math.max(...errors)).toBeLessThan(1e-4);
});

it("gives HCIPy's Strehl ratios", async () => {
  const ratios = await forEachWavefront((pathNm, pupil) => strehlRatio(pupilField(pathNm, pupil, 1650), lit));
  expect(
    Math.max(...cases.map((expected, index) => Math.abs(ratios[index][0] - expected.strehl_on_axis))),
  ).toBeLessThan(1e-5);
});

it('lets through the coronagraph just the light that is not in the core', async () => {
  const images = await forEachWavefront((pathNm, pupil) =>
    focalImage(behindCoronagraph(pupilField(pathNm, pupil, 1650), pupil, lit), lit, 128),
  );
  // By Parseval's theorem, on a grid that covers the whole focal plane.
  const shares = images.map((image) => (sum(image) * lit) / 128 ** 2);
  expect(
    Math.max(...cases.map((expected, index) => Math.abs(shares[index] - 1 + expected.strehl_on_axis))),
  ).toBeLessThan(1e-4);
});
