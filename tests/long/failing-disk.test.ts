// A disk that is full, or that has damaged what it holds.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { serveBench, WAITING } from '../support/bench.js';
import { alarmsOf, restarted, zeroSome } from '../support/restarts.js';

it('stores a policy that was pinned on a full disk once there is room', async () => {
  const bench = await serveBench();
  const { store } = bench.service.context;
  const full = vi.spyOn(store, 'prepared' as never).mockRejectedValue(new Error('cannot write it: no space left'));
  await bench.until(({ training }) => training.swaps - training.rollbacks >= 2);
  const { policy } = await bench.call('policy.pin');
  await bench.call('loop.open');
  expect(await bench.call('policy.list')).toHaveLength(1);
  full.mockRestore();
  await expect.poll(() => store.has(`policies/${policy}.json`), { timeout: 10_000 }).toBe(true);
  expect((await restarted(bench)).service.status()).toMatchObject({ policy, pinned: true, alarm: null });
});

it('takes up nothing that has 4 KiB zeroed, and says so', async () => {
  const bench = await serveBench([WAITING]);
  const { calibration, policy } = bench.service.status();
  const { policies } = bench.service.context;
  const [agent] = readdirSync(join(bench.data, 'agents'));
  zeroSome(join(bench.data, 'agents', agent, 'warm-up.safetensors'));
  await expect(policies.loadBootstrap(agent)).rejects.toThrow('checksum');
  // As an older release left it.
  rmSync(join(bench.data, 'policies', `${policy}.safetensors.sha256`));
  await policies.load(policy!);
  zeroSome(join(bench.data, 'policies', `${policy}.safetensors`));
  await expect(bench.call('policy.activate', { id: policy! })).rejects.toThrow('the hash that is its id');

  zeroSome(join(bench.data, 'calibrations', `${calibration}.fits`));
  const again = await restarted(bench);
  expect(again.service.status()).toMatchObject({ calibration: null, policy: null });
  expect(alarmsOf(again)).toContainEqual(expect.stringMatching(`without calibration ${calibration}: .* damaged`));
  expect(alarmsOf(again)).toContainEqual(expect.stringContaining(`without policy ${policy}`));
});
