import { expect, it } from 'vitest';
import { runOnce, sum } from '../../tests/support/numbers.js';
import { framesOf, referenceImage, referenceJson } from '../../tests/support/reference.js';
import { defineProgram } from '../compute/index.js';
import { pupilField, pupilOf } from './field.js';
import { behindCoronagraph, focalImage, strehlRatio } from './science.js';

const pupil = pupilOf(referenceImage('pupil').data);
const { cases } = referenceJson<{ cases: { strehl_on_axis: number }[] }>('cases');

it("gives HCIPy's Strehl ratios, and lets through the coronagraph just the light that is not in the core", async () => {
  const program = defineProgram({ pathNm: [64, 64] }, ({ pathNm }) => {
    const field = pupilField(pathNm, pupil, 1650);
    return { strehl: strehlRatio(field, pupil), image: focalImage(behindCoronagraph(field, pupil), pupil, 128) };
  });
  for (const [index, pathNm] of framesOf(referenceImage('opd')).entries()) {
    const { strehl, image } = await runOnce(program, { pathNm });
    expect(Math.abs(strehl[0] - cases[index].strehl_on_axis)).toBeLessThan(1e-5);
    // By Parseval's theorem, on a grid that covers the whole focal plane.
    expect(Math.abs((sum(image) * pupil.area) / 128 ** 2 - 1 + cases[index].strehl_on_axis)).toBeLessThan(1e-4);
  }
});
