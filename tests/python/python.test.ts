// Needs a `python3` with the client and astropy installed.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { readFits } from '../../src/formats/index.js';
import { WAITING } from '../support/bench.js';
import { emptyFolder } from '../support/folders.js';
import { sum } from '../support/numbers.js';
import { pclbJson, TINY } from '../support/pclb.js';
import { serveForTest, stopServer } from '../support/server.js';

async function python(args: string[], token = ''): Promise<string> {
  return (await promisify(execFile)('python3', args, { env: { ...process.env, PCLB_TOKEN: token } })).stdout;
}

it('runs the example of a bench day, and astropy reads every kind of FITS file as we do', async () => {
  const data = emptyFolder();
  const served = await serveForTest({ data, set: [WAITING] });
  const output = await python(['examples/bench_day.py', served.url, data], served.token);
  const [, policy, integrator] = /policy ([\d.]+), integrator ([\d.]+)/.exec(output)!.map(Number);
  expect(policy).toBeGreaterThan(Math.max(0.7, integrator));
  expect(Number(/leaves ([\d.]+) nm/.exec(output)![1])).toBeLessThan(10);
  await stopServer(served);
  const store = ['--config', TINY, '--data', data];
  await pclbJson('replay', join(data, 'on-sky.fits'), '--out', join(data, 'replay.fits'), ...store);
  await pclbJson(
    'compare',
    '--controllers',
    'ideal',
    '--r0',
    '0.1',
    '--seeds',
    '1',
    '--out',
    join(data, 'results'),
    ...store,
  );

  const paths = readdirSync(data, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.fits'))
    .map((name) => join(data, name));
  expect(paths.length).toBeGreaterThan(8);
  const ours = paths.map((path) =>
    readFits(readFileSync(path))
      .filter(({ shape }) => shape.length > 0)
      .map(({ shape, data: values }) => ({
        shape,
        sum: expect.closeTo(sum(values.map((value) => Math.abs(value) || 0)), 2),
      })),
  );
  expect(JSON.parse(await python(['tests/python/read_fits.py', ...paths]))).toEqual(ours);
});

it('takes episodes that follow on, and has an offer taken', async () => {
  const served = await serveForTest({ set: ['training.enabled=false'] });
  const outcome = JSON.parse(await python(['tests/python/offer.py', served.url, emptyFolder()], served.token));
  expect(outcome).toEqual({ shape: [200, 9, 9], step: 1, lost: 0, isLive: true, isInStatus: true });
});

it('reads FITS in every number type that astropy writes', async () => {
  const folder = emptyFolder();
  await python(['tests/python/write_fits.py', folder]);
  const names = readdirSync(folder);
  expect(names).toHaveLength(14);
  for (const name of names) {
    const { shape, data } = readFits(readFileSync(join(folder, name))).at(-1)!;
    expect([shape, [...data]], name).toEqual([[2, 3], [0, 1, 2, 30, 40, 125].map((value) => expect.closeTo(value, 2))]);
  }
});
