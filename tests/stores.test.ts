// What a released version stored opens, whole, in this one.
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { describeBench, loadConfig } from '../src/config/index.js';
import { decodePolicy, policyId } from '../src/learning/index.js';
import { Calibrations, Store } from '../src/store/index.js';
import { serveBench } from './support/bench.js';
import { expectWholeStore } from './support/faults.js';
import { emptyFolder } from './support/folders.js';
import { pclbJson } from './support/pclb.js';
import { serveForTest } from './support/server.js';

const STORES = [
  { version: 1, calibration: '193f90bf8e26', policy: '23d14ea713a1', recording: '9583dede2c9c', night: 'première' },
  { version: 2, calibration: '78fa3d277991', policy: 'c65deabde061', recording: '25c7ce00c939', night: 'deuxième' },
];

const configOf = (version: number): string => `tests/stores/version-${version}.toml`;

function copied(version: number): string {
  const data = emptyFolder();
  cpSync(`tests/stores/version-${version}`, data, { recursive: true });
  return data;
}

describe.each(STORES)('a store of version $version', ({ version, calibration, policy, recording, night }) => {
  const config = configOf(version);

  it('goes on with its calibration, its pinned policy and its training', async () => {
    const bench = await serveBench(loadConfig({ config }), copied(version));
    const status = await bench.after(600);
    expect(status).toMatchObject({ loop: 'closed', calibration, policy, pinned: true, alarm: null });
    expect(status.strehl).toBeGreaterThan(0.88);
    expect(policyId(decodePolicy(await bench.download('policies', policy)))).toBe(policy);
    expect(await bench.call('recording.list')).toMatchObject([{ id: recording, label: `${night} nuit`, frames: 60 }]);
    await bench.call('policy.unpin');
    await bench.until(({ training }) => training.swaps > 0);
    await bench.stop();
    await expectWholeStore(bench.data, bench.system.bench);
  });

  it('has a policy that acts as it did when it was recorded', async () => {
    const data = copied(version);
    expect(await pclbJson('replay', recording, '--policy', policy, '--config', config, '--data', data)).toMatchObject({
      frames: 54,
      differenceNm: expect.toSatisfy((nm) => nm < 0.001),
    });
  });
});

it('does not take up that session on a bench with a setting that version 1 lacked', async () => {
  const bench = await serveBench(
    loadConfig({ config: configOf(1), set: ['simulator.sensor.modulation=1', 'loop.autoStart=false'] }),
    copied(1),
  );
  expect(bench.service.status()).toMatchObject({ calibration: null, policy: null });
});

it('keeps a call waiting that comes while the server is still taking up its store', async () => {
  const { operator } = await serveForTest({ set: ['loop.autoStart=false'] });
  expect((await operator.call('loop.close')).loop).toBe('closed');
});

it('finds a stretch of zeros in a calibration of version 1, and has a checksum for a sound one from then on', async () => {
  const bench = describeBench(loadConfig({ config: configOf(1) }));
  const { calibration: id } = STORES[0];
  const [damaged, sound] = [copied(1), copied(1)];
  const path = `${damaged}/calibrations/${id}.fits`;
  const bytes = readFileSync(path);
  const start = bytes.indexOf("'RECONSTRUCTOR") + 2880;
  writeFileSync(path, bytes.fill(0, start, start + 4096));
  await expect(new Calibrations(new Store(damaged), bench).load(id)).rejects.toThrow(
    'its reconstructor no longer agrees',
  );
  await new Calibrations(new Store(sound), bench).load(id);
  expect(existsSync(`${sound}/calibrations/${id}.fits.sha256`)).toBe(true);
});
