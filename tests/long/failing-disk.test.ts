// A disk that is full, has damaged what it holds, or was being written when the server was killed.
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, watch } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { serveBench, WAITING } from '../support/bench.js';
import { expectWholeStore } from '../support/faults.js';
import { alarmsOf, restarted, zeroSome } from '../support/restarts.js';
import { serveForTest, stopServer } from '../support/server.js';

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

it.runIf(process.platform === 'linux')(
  'keeps the loop closed when the disk is full, and stores again when there is room',
  async () => {
    const served = await serveForTest({ set: ['store.saveEverySeconds=0.1'] });
    const { operator, child, data } = served;
    const limitFiles = (bytes: number | string): unknown =>
      execFileSync('prlimit', [`--pid=${child.pid}`, `--fsize=${bytes}:`]);
    await served.until(({ loop }) => loop === 'closed');
    const { id } = await operator.call('recording.start');
    await served.until(({ recording }) => recording!.frames > 0);
    limitFiles(100);
    const { ending, frames } = await operator.call('recording.wait', { id });
    expect(ending).toContain('cannot write');
    expect((await served.until(({ alarm }) => alarm?.message.includes('learned is not stored') === true)).loop).toBe(
      'closed',
    );
    await expectWholeStore(data);

    const stored = (await operator.call('policy.list')).length;
    limitFiles('unlimited');
    await expect
      .poll(async () => (await operator.call('policy.list')).length, { timeout: 60_000 })
      .toBeGreaterThan(stored);
    expect(await operator.call('recording.list')).toMatchObject([{ id, frames }]);
    expect(await stopServer(served)).toBe(0);
  },
);

it.each([
  ['a piece of a recording', (data: string, recording: string) => join(data, 'recordings', recording)],
  ['a checkpoint', (data: string) => join(data, 'agents', readdirSync(join(data, 'agents'))[0])],
])('starts again, with the recording so far, after SIGKILL while saving %s', async (_, folderIn) => {
  const served = await serveForTest({ set: ['store.saveEverySeconds=0.1'] });
  const { operator, child, data } = served;
  await served.until(({ loop }) => loop === 'closed');
  const { id } = await operator.call('recording.start');
  const { recording } = await served.until((status) => status.recording!.frames > 0);
  // The first sign of a write is its temporary file.
  const watcher = watch(folderIn(data, id), () => child.kill('SIGKILL'));
  await served.ended.finally(() => watcher.close());

  const again = await serveBench([], data);
  expect((await again.after(600)).strehl).toBeGreaterThan(0.6);
  const [entry] = await again.call('recording.list');
  expect([entry.ending, entry.frames >= recording!.frames]).toEqual(['it was cut short', true]);
  await again.stop();
  await expectWholeStore(data);
});
