import { expect, it } from 'vitest';
import type { RunResult } from '../../src/experiments/index.js';
import { type ConvolutionalPolicy, encodePolicy, policyOf } from '../../src/learning/index.js';
import { serveBench } from '../support/bench.js';
import { emptyFolder } from '../support/folders.js';
import { pclbJson, TINY } from '../support/pclb.js';
import { preparedSystem } from '../support/tiny.js';

it('bootstraps and learns with another depth, kernel and activation', async () => {
  const set = ['layers=4', 'kernel=5', 'activation=tanh', 'filters=8'].flatMap((setting) => [
    '--set',
    `policy.${setting}`,
  ]);
  const { strehl, learning } = await pclbJson<RunResult>(
    'run',
    '--config',
    TINY,
    '--data',
    emptyFolder(),
    '--r0',
    '0.1',
    ...set,
  );
  expect([strehl > 0.8, learning!.swaps > 0]).toEqual([true, true]);
});

it('improves an imported policy, which came without dynamics models', async () => {
  const bench = await serveBench(['training.enabled=false']);
  const live = bench.system.policy.current as ConvolutionalPolicy;
  const weak = { ...live, description: { ...live.description, actionScale: 0.6 * live.description.actionScale } };
  const { id } = await bench.client.upload('policies', encodePolicy(weak));
  await bench.call('policy.activate', { id, trial: false });
  await bench.call('policy.unpin');
  const before = await bench.after(1500);
  await bench.call('trainer.start');
  await bench.until(({ training }) => training.swaps - training.rollbacks >= 12);
  const { policy } = await bench.call('trainer.stop');
  expect((await bench.after(1500)).residualNm).toBeLessThan(0.95 * before.residualNm!);
  const entries = await bench.call('policy.list');
  const agentOf = (wanted: string | null) => entries.find((entry) => entry.id === wanted)!.agent;
  expect([agentOf(policy), agentOf(id)]).toEqual([agentOf(id), expect.any(String)]);
});

it('holds no more memory after hundreds of swaps', async () => {
  const { system, pretrained } = await preparedSystem();
  const policy = policyOf(pretrained.state);
  await system.policy.use(policy);
  await system.loop.close({ name: 'policy' });
  async function mibAfter(swaps: number): Promise<number> {
    for (let swap = 0; swap < swaps; swap++) {
      await system.policy.use({ ...policy });
      await system.loop.call.passFrames(4);
    }
    return process.memoryUsage.rss() / 2 ** 20;
  }
  const before = await mibAfter(200);
  // Programs that were never released would come to about 240.
  expect((await mibAfter(400)) - before).toBeLessThan(50);
});
