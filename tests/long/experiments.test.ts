import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { csvParse } from 'd3-dsv';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import type { RunResult } from '../../src/experiments/index.js';
import { readFits, writeFits } from '../../src/formats/index.js';
import { emptyFolder, preparedStore } from '../support/folders.js';
import { BIN, pclb, pclbJson, start, TINY } from '../support/pclb.js';

const run = (data: string, ...args: string[]): Promise<RunResult> =>
  pclbJson('run', '--config', TINY, '--data', data, ...args);

it('gives the same result for a seed from an empty store as from a full one', async () => {
  const [fresh, stored] = await Promise.all([emptyFolder(), preparedStore()].map((data) => run(data)));
  expect(fresh.episodes).toEqual(stored.episodes);
  expect(fresh.learning?.swaps).toBeGreaterThan(0);
});

it.each(['po4ao', 'pclb-linear'])('closes the loop in good seeing with %s', async (controller) => {
  const shorter =
    controller === 'po4ao'
      ? []
      : ['rounds=1', 'episodesPerRound=40', 'imitationSteps=0', 'dynamicsSteps=800', 'policySteps=150'];
  const { strehl } = await run(
    preparedStore(),
    '--controller',
    controller,
    '--r0',
    '0.2',
    ...shorter.flatMap((setting) => ['--set', `bootstrap.${setting}`]),
  );
  expect(strehl).toBeGreaterThan(0.9);
});

it('scores a policy file as it is, and refuses it on another bench', async () => {
  const data = preparedStore();
  const file = readdirSync(data, { recursive: true, encoding: 'utf8' }).find((name) =>
    /^policies.*safetensors$/.test(name),
  )!;
  const result = await run(data, '--policy', join(data, file));
  expect(result.strehl).toBeGreaterThan(0.75);
  expect(result.learning).toBeUndefined();
  expect(await pclb('run', '--data', data, '--policy', join(data, file))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('another actuator map'),
  });
});

it("goes on from the runs of a comparison's list, whatever their names and values hold", async () => {
  const [out, maps] = [emptyFolder(), emptyFolder()];
  const map = relative('.', join(maps, "Ann's map.fits"));
  writeFileSync(map, writeFits([{ header: {}, shape: [32, 32], data: new Float32Array(32 * 32) }]));
  const args = ['compare', '--config', TINY, '--data', preparedStore(), '--out', out, '--name', '-$HOME "x"'];
  args.push('--controllers', 'integrator', '--r0', '0.2', '--seeds', '1', '--episodes', '1');
  args.push(
    '--set',
    'experiment.tuning={gains = [0.5], leaks = [0.9]}',
    '--vary',
    `simulator.errors.scienceFile=${map},""`,
  );

  const [first, ...rest] = await pclbJson<string[]>(...args, '--list');
  await promisify(execFile)('sh', ['-c', `pclb() { "$NODE" "$BIN" "$@"; }; ${first}`], {
    env: { ...process.env, NODE: process.execPath, BIN },
  });
  const text = readFileSync(
    join(
      out,
      readdirSync(out).find((name) => name.endsWith('.json'))!,
    ),
    'utf8',
  );
  expect(JSON.parse(text)).toMatchObject({
    tuned: { gain: 0.5 },
    settings: { simulator: { errors: { scienceFile: map } } },
  });
  expect(text).not.toMatch(/":"\//);
  expect(rest).toHaveLength(1);

  const { cells } = await pclbJson<{ cells: { series: string }[] }>(...args);
  expect(cells.map(({ series }) => series)).toEqual(
    Array(2).fill(expect.stringMatching(/^-\$HOME "x", errors.scienceFile /)),
  );
  expect(readdirSync(out).filter((name) => name.endsWith('.json'))).toHaveLength(2);
  expect(await pclb(...args, '--list')).toMatchObject({ code: 0, stdout: '' });
});

describe('a comparison', () => {
  const out = emptyFolder();
  const args = [
    'compare',
    '--config',
    TINY,
    '--data',
    preparedStore(),
    '--out',
    out,
    '--controllers',
    'integrator,pclb,ideal',
    '--r0',
    '0.06,0.16',
    '--seeds',
    '1',
  ];
  const first = join(out, 'integrator_r0-0.06_seed-1.json');
  const resultOf = (name: string): RunResult =>
    JSON.parse(readFileSync(join(out, `${name}_seed-1.json`), 'utf8')) as RunResult;
  let interrupted: { code: number | null; writtenMs: number; toDo: string[] };
  let printed: { contrasts: { controller: string; r0M: number; camera: string; gain: number }[] };

  beforeAll(async () => {
    const { child, ended } = start(args);
    await vi.waitUntil(() => existsSync(first), 60_000);
    child.kill('SIGINT');
    interrupted = {
      code: (await ended).code,
      writtenMs: statSync(first).mtimeMs,
      toDo: await pclbJson(...args, '--list'),
    };
    printed = await pclbJson(...args);
  });

  it('goes on after an interrupt without running anything twice', () => {
    expect(interrupted.code).toBe(1);
    expect(statSync(first).mtimeMs).toBe(interrupted.writtenMs);
    expect(interrupted.toDo.join()).not.toContain(first);
    expect(interrupted.toDo.at(-1)).toMatch(
      /^pclb run --controller ideal --r0 0.16 --seed 1 .*--out '.*ideal_r0-0.16_seed-1.json'$/,
    );
  });

  it('is ahead in poor seeing of an integrator that modal gains keep in lock', () => {
    const [integrator, learned, ideal] = ['integrator', 'pclb', 'ideal'].map(
      (name) => resultOf(`${name}_r0-0.06`).strehl,
    );
    expect(learned).toBeGreaterThan(0.65);
    expect(resultOf('integrator_r0-0.06').integrator!.modalGains).toHaveLength(44);
    expect(integrator).toBeGreaterThan(0.55);
    expect(integrator).toBeLessThan(learned - 0.08);
    expect(ideal).toBeGreaterThan(learned);
    expect(resultOf('integrator_r0-0.16').integrator).toMatchObject({ gain: 0.8, leak: 0.98, modeShare: 1 });
  });

  it('puts every contrast gain under the ceiling that diffraction and fitting set', () => {
    for (const camera of ['psf', 'coronagraph']) {
      const ranked = printed.contrasts
        .filter((row) => row.camera === camera && row.r0M === 0.16)
        .sort((a, b) => b.gain - a.gain);
      expect(ranked.map(({ controller }) => controller)).toEqual([
        'fitting',
        expect.any(String),
        expect.any(String),
        'integrator',
      ]);
    }
  });

  it('writes the same numbers as CSV and FITS', () => {
    const { episodes, strehl } = resultOf('pclb_r0-0.16');
    const rows = csvParse(readFileSync(join(out, 'episodes.csv'), 'utf8')).filter(
      (row) => row.controller === 'pclb' && row.r0M === '0.16',
    );
    expect(rows.map((row) => Number(row.strehl))).toEqual(episodes.map((episode) => episode.strehl));
    const psf = readFits(readFileSync(join(out, 'report.fits'))).find(
      ({ header }) => header.EXTNAME === 'PSF' && header.CONTROL === 'pclb' && header.R0_M === 0.16,
    )!;
    expect(psf.data[16 * 32 + 16]).toBeCloseTo(strehl, 2);
  });

  it('refuses to resume with other settings', async () => {
    expect(await pclb(...args, '--episodes', '2')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('other settings'),
    });
  });
});
