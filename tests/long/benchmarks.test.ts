import { expect, it } from 'vitest';
import { pclbJson, TINY } from '../support/pclb.js';

const timed = { p50Us: expect.any(Number) };

it.each([
  ['frame', { frame: timed, withDeferredWork: timed, wholeFrame: timed }],
  ['update', { update: { ms: expect.any(Number) } }],
  ['sim', { sim: { framesPerS: expect.any(Number) } }],
  ['calibration', { calibration: { seconds: { modes: expect.any(Number), inverse: expect.any(Number) } } }],
])('runs the benchmark %s, and gives its figures', async (name, figures) => {
  expect(await pclbJson('bench', name, '--config', TINY)).toMatchObject(figures);
});
