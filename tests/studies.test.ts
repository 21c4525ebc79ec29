// Real runs of a few frames: what they leave, and what they refuse.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import manifest from '../package.json' with { type: 'json' };
import type { RunResult } from '../src/experiments/index.js';
import { decodePolicy, policyId } from '../src/learning/index.js';
import { Policies, Store } from '../src/store/index.js';
import { emptyFolder, preparedStore } from './support/folders.js';
import { pclb, pclbJson, TINY } from './support/pclb.js';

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

it('refuses a bad value before it runs the good ones, or makes a folder', async () => {
  const out = join(emptyFolder(), 'results');
  expect(await pclb('compare', ...SHORT, '--data', out, '--out', out, '--vary', 'policy.filters=8,0')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('policy.filters is 0'),
  });
  expect(existsSync(out)).toBe(false);
});
