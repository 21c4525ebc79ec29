// Real runs of a few frames: what they leave, and that `compare --list` does what `compare` does.
import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import manifest from '../package.json' with { type: 'json' };
import type { RunResult } from '../src/experiments/index.js';
import { decodePolicy, policyId } from '../src/learning/index.js';
import { Policies, Store } from '../src/store/index.js';
import { emptyFolder, preparedStore } from './support/folders.js';
import { BIN, pclb, pclbJson, TINY } from './support/pclb.js';

const SHORT = ['--config', TINY, '--set', 'training.episodeFrames=100'];

it('keeps the policy that a run ended with, and scores it under the name of its file', async () => {
  const [data, out] = [preparedStore(), emptyFolder()];
  const common = ['run', ...SHORT, '--data', data, '--episodes', '2'];
  const trained = await pclbJson<RunResult>(
    ...common,
    '--set',
    'supervision.enabled=false',
    '--out',
    `${out}/night.json`,
  );
  expect(trained).toMatchObject({ release: manifest.version, settings: { mirror: { actuatorsAcross: 9 } } });

  const file = join(out, 'night.safetensors');
  expect(policyId(decodePolicy(readFileSync(file)))).toBe(trained.trainedPolicy);
  const bootstraps = await new Policies(new Store(data)).ids();
  expect(bootstraps).toEqual([expect.not.stringContaining(trained.trainedPolicy!)]);

  const scored = await pclbJson<RunResult>(...common, '--policy', file);
  expect(scored).toMatchObject({ name: 'night', scoredPolicy: trained.trainedPolicy, reconstructor: 'learned' });
  expect(scored).not.toHaveProperty('policyFile');
  expect(scored.strehl).toBeGreaterThan(0.75);
});

it('goes on from the runs of its own list, whatever their names and values hold', async () => {
  const [out, maps] = [emptyFolder(), emptyFolder()];
  const map = relative('.', join(maps, "Ann's map.fits"));
  copyFileSync('tests/reference/pupil.fits', map);
  const args = ['compare', ...SHORT, '--data', preparedStore(), '--out', out, '--name', '-$HOME "x"'];
  args.push('--controllers', 'integrator', '--r0', '0.2', '--seeds', '1', '--episodes', '1');
  args.push('--set', 'integrator={gain = 0.5, leak = 0.9}', '--vary', `simulator.errors.scienceFile=${map},""`);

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

it('refuses a bad value before it runs the good ones, or makes a folder', async () => {
  const out = join(emptyFolder(), 'results');
  expect(await pclb('compare', ...SHORT, '--data', out, '--out', out, '--vary', 'policy.filters=8,0')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('policy.filters is 0'),
  });
  expect(existsSync(out)).toBe(false);
});
