// What a released version stored opens, whole, in this one.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { decodePolicy, policyId } from '../src/learning/index.js';
import { decodeResult, loadConfig } from '../src/runtime/index.js';
import { serveBench } from './support/bench.js';
import { expectWholeStore } from './support/faults.js';
import { emptyFolder } from './support/folders.js';
import { pclbJson } from './support/pclb.js';
import { serveForTest } from './support/server.js';

const config = 'tests/stores/version-1.toml';
const [CALIBRATION, POLICY, RECORDING] = ['193f90bf8e26', '23d14ea713a1', '9583dede2c9c'];

function copied(): string {
  const data = emptyFolder();
  cpSync('tests/stores/version-1', data, { recursive: true });
  return data;
}

it('goes on from a store of version 1, with its calibration, its pinned policy and its training', async () => {
  const bench = await serveBench(loadConfig({ config }), copied());
  const status = await bench.after(600);
  expect(status).toMatchObject({ loop: 'closed', calibration: CALIBRATION, policy: POLICY, pinned: true, alarm: null });
  expect(status.strehl).toBeGreaterThan(0.88);
  expect(policyId(decodePolicy(await bench.download('policies', POLICY)))).toBe(POLICY);
  expect(await bench.call('recording.list')).toMatchObject([{ id: RECORDING, label: 'première nuit', frames: 60 }]);
  await bench.call('policy.unpin');
  await bench.until(({ training }) => training.swaps > 0);
  await bench.stop();
  await expectWholeStore(bench.data, bench.rig.bench);
});

it('acts with a policy of version 1 as its own release did', async () => {
  const replayed = await pclbJson('replay', RECORDING, '--policy', POLICY, '--config', config, '--data', copied());
  expect(replayed).toMatchObject({ frames: 54, differenceNm: expect.toSatisfy((nm) => nm < 0.001) });
  expect(decodeResult(readFileSync(join(copied(), 'run.json'))).strehl).toBeCloseTo(0.885, 3);
});

it('does not take up that session on a bench with a setting that version 1 lacked', async () => {
  const bench = await serveBench(
    loadConfig({ config, set: ['simulator.sensor.modulation=1', 'loop.autoStart=false'] }),
    copied(),
  );
  expect(bench.service.status()).toMatchObject({ calibration: null, policy: null });
});

it('keeps a call waiting that comes while the server is still taking up its store', async () => {
  const { operator } = await serveForTest({ set: ['loop.autoStart=false'] });
  expect((await operator.call('loop.close')).loop).toBe('closed');
});
