// `pclb render` against every file of HCIPy's, within the limits in tests/reference/README.md.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { render } from '../src/cli/render.js';
import { annularPupil } from '../src/optics/index.js';
import { emptyFolder } from './support/folders.js';
import { difference, relativeError } from './support/numbers.js';
import { framesOf, referenceImage, referenceJson, referencePath, rendered, savedImage } from './support/reference.js';

const pupil = referenceImage('pupil');
const [pixels] = pupil.shape;
const COMPACT = '--padding 2 --separation 1';

it("has HCIPy's pupil", () => {
  expect(annularPupil(pixels, 0.14)).toEqual(pupil.data);
});

it.for([
  ['pyramid_wide_mod0', 'pyramid', 1e-4, 1e-3],
  ['pyramid_wide_mod3', 'pyramid --modulation 3', 1e-4, 1e-3],
  ['pyramid_compact_mod0', `pyramid ${COMPACT} --binning 4`, 1e-4, 1e-3],
  ['pyramid_compact_mod3', `pyramid ${COMPACT} --modulation 3 --modulation-points 32`, 1e-4, 1e-3],
  ['zernike_wfs', 'zernike', 2e-3, 5e-3],
  ['sh_slopes', 'shack-hartmann', Infinity, 1e-3],
  ['sh_slopes_geometric', 'shack-hartmann --geometric', Infinity, 1e-3],
  ['psf_h', 'psf', 1e-4, Infinity],
] as const)('gives %s', async ([name, options, frameLimit, signalLimit], { annotate }) => {
  const [[ours, valid], theirs] = [await rendered(`--sensor ${options}`), referenceImage(name)];
  const [frames, expected] = [framesOf(ours), framesOf(theirs)];
  // A flat wave has no slopes to take a share of.
  const frameError = Math.max(
    ...frames.map((frame, index) => relativeError(frame, expected[index])).slice(valid ? 1 : 0),
  );
  const signalError = Math.max(
    ...frames
      .slice(1)
      .map((frame, index) => relativeError(difference(frame, frames[0]), difference(expected[index + 1], expected[0]))),
  );
  await annotate(`${name}: frame ${frameError.toPrecision(2)}, signal ${signalError.toPrecision(2)}`);
  expect(ours.shape).toEqual(theirs.shape);
  expect(frameError).toBeLessThan(frameLimit);
  expect(signalError).toBeLessThan(signalLimit);
  expect(valid?.data).toEqual(name.startsWith('sh') ? referenceImage('sh_valid').data : undefined);
});

it("gives HCIPy's Strehl ratios", async () => {
  const { cases } = referenceJson<{ cases: { strehl_on_axis: number }[] }>('cases');
  const images = framesOf((await rendered('--sensor psf'))[0]);
  expect(
    Math.max(...cases.map(({ strehl_on_axis }, index) => Math.abs(images[index][32 * 64 + 32] - strehl_on_axis))),
  ).toBeLessThan(1e-5);
});

it('takes one image with NaN outside the pupil as a clean one', async () => {
  const masked = framesOf(referenceImage('opd'))[5].map((nm, pixel) => (pupil.data[pixel] ? nm : NaN));
  const [{ shape, data }] = await rendered('--sensor psf', savedImage(pupil.shape, masked));
  expect(shape).toEqual([64, 64]);
  expect(relativeError(data, framesOf(referenceImage('psf_h'))[5])).toBeLessThan(1e-4);
});

it('takes a wavefront in the unit that its file names', async () => {
  const inUnit = (BUNIT: string): string =>
    savedImage(
      pupil.shape,
      framesOf(referenceImage('opd'))[5].map((nm) => nm / 1000),
      'image',
      { BUNIT },
    );
  expect(
    relativeError((await rendered('--sensor psf', inUnit('Microns')))[0].data, framesOf(referenceImage('psf_h'))[5]),
  ).toBeLessThan(1e-4);
  await expect(rendered('--sensor psf', inUnit('rad'))).rejects.toThrow('BUNIT is "rad"');
});

it('refuses to write over its input', async () => {
  const path = savedImage(pupil.shape, pupil.data);
  await expect(render(path, path, { sensor: 'psf', diameterM: 8, pupil: referencePath('pupil.fits') })).rejects.toThrow(
    'would overwrite',
  );
});

it.each([
  [{ separation: 0.8 }, /overlap: --separation is 0.8/],
  [{ padding: 2 }, /--separation 2 needs --padding of at least 3/],
  [{ binning: 5 }, /not a multiple of --binning 5/],
  [{ modulation: 5, modulationPoints: 8 }, /--modulation 5 needs --modulation-points of at least 26/],
  [{ padding: 99 }, /--padding is 99/],
  [{ sensor: 'zernike', modulation: 3 }, /--modulation is only for --sensor pyramid/],
  [{ input: () => savedImage([2, 8, 9], new Float32Array(144), 'narrow') }, /narrow.fits: it has shape \[2, 8, 9\]/],
  [
    {
      input: () =>
        savedImage(
          pupil.shape,
          pupil.data.map((lit) => lit && NaN),
          'holed',
        ),
    },
    /holed.fits: it holds NaN inside the pupil/,
  ],
  [{ pupil: referencePath('opd.fits') }, /opd.fits: .* one square image/],
] as const)('refuses %o, and writes nothing', async (given, message) => {
  const { input = () => referencePath('opd.fits'), ...options } = given as { input?: () => string };
  const out = join(emptyFolder(), 'frames.fits');
  await expect(
    render(input(), out, { sensor: 'pyramid', diameterM: 8, pupil: referencePath('pupil.fits'), ...options }),
  ).rejects.toThrow(message);
  expect(existsSync(out)).toBe(false);
});
