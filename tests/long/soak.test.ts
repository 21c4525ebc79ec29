// A server in real time under faults drawn at random: 40 s of the tiny bench, or PCLB_SOAK_SECONDS of the demo.
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { Random } from '../../src/compute/index.js';
import { loadConfig } from '../../src/config/index.js';
import { ERROR_CODES, RpcError } from '../../src/protocol/index.js';
import { DRIVER_FAULTS } from '../../src/sim-backend/settings.js';
import { type Bench, serveBench, TOKEN } from '../support/bench.js';
import { crash, expectFlatMirror, expectWholeStore } from '../support/faults.js';
import { emptyFolder } from '../support/folders.js';
import { tinyConfig } from '../support/tiny.js';

const SECONDS = Number(process.env.PCLB_SOAK_SECONDS ?? 40);
const HANG_MS = 60_000;
// The loop meets these only in bad seeing, or when it runs away.
const LIMITS = ['mirror.maxNeighbourStep=2.5', 'mirror.maxFrameStep=0.6', 'mirror.maxTotalStroke=500'];
const config = process.env.PCLB_SOAK_SECONDS
  ? loadConfig({ set: LIMITS })
  : tinyConfig('bench.clock=realtime', 'bench.frameRateHz=500', ...LIMITS);
const random = new Random(Number(process.env.PCLB_SEED ?? 1));
const oneOf = <Item>(items: readonly Item[]): Item => items[random.below(items.length)];

/** On a thread of its own, so that no command goes by unseen: counts of all, of unsafe ones and of those lost. */
function watchMirror({ system }: Bench): Int32Array {
  const counts = new Int32Array(new SharedArrayBuffer(12));
  const workerData = { counts, commands: system['backend'].link.commands, mirror: system.bench.mirror };
  const watcher = new Worker(new URL('../support/mirror-watcher.js', import.meta.url), { workerData });
  onTestFinished(() => void watcher.terminate());
  return counts;
}

function faultsOf(bench: Bench): Record<string, () => Promise<unknown>> {
  const { call, system } = bench;
  const set = (path: string, value: unknown): Promise<unknown> => call('config.set', { path, value } as never);
  const anyPolicy = async (): Promise<{ id: string }> => ({ id: oneOf(await call('policy.list')).id });
  let trainer: Parameters<typeof crash>[0] | undefined;
  const startTrainer = system.workers.startTrainer.bind(system.workers);
  system.workers.startTrainer = (history) => (trainer = startTrainer(history));
  async function rawClient(use: (socket: WebSocket) => unknown): Promise<void> {
    const socket = new WebSocket(new URL('/ws', bench.url)).on('error', () => undefined);
    await once(socket, 'open');
    use(socket);
    setTimeout(() => socket.terminate(), random.uniform(0, 5000));
  }
  return {
    'stalled client': () =>
      rawClient((socket) => {
        socket.send(
          JSON.stringify({
            jsonrpc: '2.0',
            method: 'stream.subscribe',
            params: { name: oneOf(['sensor', 'psf']), maxHz: 60 },
          }),
        );
        socket.pause();
      }),
    'babbling client': () =>
      rawClient((socket) => socket.send(Uint8Array.from({ length: random.below(100_000) }, () => random.below(256)))),
    'rival client': async () => {
      const rival = await bench.connect({ name: 'rival' });
      await rival.call('control.take', { force: true });
      await rival.call('loop.open');
      rival.close();
      await call('control.take', { force: true });
    },
    'trainer dies': async () => trainer && crash(trainer),
    'loop dies': async () => {
      crash(system.loop['thread']);
      await bench.until(({ loop }) => loop === 'tripped');
    },
    camera: async () => {
      await set('simulator.fault', oneOf(['camera-stops', 'camera-freezes', 'no-light', 'nan-pixel', 'mirror-stuck']));
      await sleep(random.uniform(0, 600));
      await set('simulator.fault', 'none');
    },
    driver: async () => {
      await set('simulator.fault', oneOf(DRIVER_FAULTS));
      await sleep(random.uniform(0, 2500));
      await Promise.allSettled([call('loop.open')]);
      await set('simulator.fault', 'none');
      expect((await call('loop.open')).mirror).toBe('flat');
    },
    'opening with turbulence': async () => {
      await call('turbulence.start', { r0M: random.uniform(0.03, 0.3) });
      await sleep(random.uniform(0, 300));
      expect(await call('loop.open')).toMatchObject({ mirror: 'flat', additions: [] });
    },
    'late close': async () => {
      await call('loop.open');
      const socket = new WebSocket(new URL('/ws', bench.url), { headers: { authorization: `Bearer ${TOKEN}` } });
      await once(socket, 'open');
      await call('control.release');
      await sleep(1100);
      socket.pause();
      socket.send(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'loop.close' }));
      await sleep(200);
      socket.terminate();
      expect((await call('status')).loop).not.toBe('closed');
    },
    'bad calibration': async () => {
      await call('loop.open');
      const { calibration } = await call('status');
      await set('calibration.pokeNm', 400);
      await expect(call('calibration.run', { steps: ['matrix'] })).rejects.toThrow(/refused|tripped/);
      await set('calibration.pokeNm', config.calibration.pokeNm);
      expect(await call('status')).toMatchObject({ calibration, policy: expect.any(String) });
    },
    'new reference': async () => {
      await call('loop.open');
      // Otherwise it would be another bench's.
      await set('simulator.mirrorRotationDeg', 0);
      await call('calibration.run', { steps: ['reference'] });
      expect((await call('status')).policy).not.toBeNull();
    },
    'endless update': async () => {
      await set('training.dynamicsSteps', 1_000_000);
      await sleep(random.uniform(0, 2000));
      await set('training.dynamicsSteps', config.training.dynamicsSteps);
    },
    'deleted recording': async () => {
      const { id } = await call('recording.start', { frames: 2000 });
      await sleep(random.uniform(0, 500));
      rmSync(join(bench.data, 'recordings', id), { recursive: true, force: true, maxRetries: 3 });
      await call('recording.wait', { id });
      await call('recording.delete', { id });
    },
    swap: async () => call('policy.activate', { ...(await anyPolicy()), trial: oneOf([true, false]) }),
    'swap back': () => call(oneOf(['policy.rollback', 'policy.unpin', 'policy.unpin', 'policy.unpin'] as const)),
    'swap while opening': () =>
      anyPolicy().then((policy) => Promise.allSettled([call('policy.activate', policy), call('loop.open')])),
    shadow: async () => (bench.service.status().shadow ? call('shadow.stop') : call('shadow.start', await anyPolicy())),
    controller: () => call('controller.select', { name: oneOf(['integrator', 'policy', 'policy', 'policy'] as const) }),
    setting: () =>
      oneOf([
        () => set('simulator.sky.r0M', random.uniform(0.04, 0.2)),
        () => set('simulator.sky.windMPerS', random.uniform(0, 40)),
        () => set('simulator.mirrorRotationDeg', oneOf([0, 0.5])),
        () => set('integrator.gain', random.uniform(-1, 4)),
        () => set('training.dynamicsLearningRate', oneOf([1, 0, 0, 0]) || config.training.dynamicsLearningRate),
        () => set('simulator.sky.windDirectionDeg', oneOf([1e308, 90])),
        () => set('training.policyLearningRate', oneOf([4e-4, 4e-4, 0.5])),
        () => set(oneOf(['mirror.strokeMax', 'guard.staleMs', 'no.such']), oneOf(['text', null, -1e99])),
      ])(),
    recording: async () => {
      const { id } = await call('recording.start', { frames: 1 + random.below(1500) });
      await bench.download('recordings', (await call('recording.wait', { id })).id);
      await call('recording.delete', { id });
    },
    'cancelled calibration': async () => {
      await call('loop.open');
      await Promise.allSettled([
        call('calibration.run', { apply: false }),
        sleep(random.uniform(0, 1000)).then(() => call('operation.cancel')),
      ]);
    },
  };
}

async function recover(bench: Bench): Promise<void> {
  if (bench.service.status().loop === 'tripped') await expectFlatMirror(bench);
  expect((await bench.call('loop.reset')).source).toBe('sky');
  await bench.call('mirror.arm');
  await bench.call('loop.close');
}

/** The faults come too fast for a new policy to go live between them, and may leave a reckless trainer. */
async function expectLearning(bench: Bench): Promise<void> {
  const { policyLearningRate, dynamicsLearningRate } = config.training;
  const sound = {
    'training.policyLearningRate': policyLearningRate,
    'training.dynamicsLearningRate': dynamicsLearningRate,
    'simulator.sky.r0M': config.simulator.sky.r0M,
    'simulator.sky.windMPerS': config.simulator.sky.windMPerS,
  };
  for (const [path, value] of Object.entries(sound)) await bench.call('config.set', { path, value });
  await bench.call('controller.select', { name: 'policy' });
  const { swaps } = bench.service.status().training;
  const swapsSince = async (): Promise<number> => {
    await answered('recovery', recover(bench));
    return bench.service.status().training.swaps - swaps;
  };
  await expect.poll(swapsSince, { timeout: HANG_MS, interval: 500 }).toBeGreaterThan(0);
}

/** A refusal is an answer. Any other error, or none in time, fails the test. */
async function answered<Result>(name: string, work: Promise<Result>): Promise<Result | undefined> {
  const timer = new AbortController();
  const hang = sleep(HANG_MS, undefined, timer).then(() => expect.unreachable(`${name} hangs`));
  try {
    return await Promise.race([work, hang]);
  } catch (error) {
    if (error instanceof RpcError && error.code !== ERROR_CODES.internal) return undefined;
    throw new Error(`${name} failed`, { cause: error });
  } finally {
    timer.abort();
  }
}

/** With the same threads running each time, so that the samples can be compared. */
async function usage({ call }: Bench): Promise<Record<'MiB' | 'threads' | 'files', number>> {
  await Promise.allSettled([call('shadow.stop'), call('trainer.stop'), call('policy.unpin')]);
  await sleep(1000);
  const [threads, files] = ['task', 'fd'].map((kind) => readdirSync(`/proc/self/${kind}`).length);
  const MiB = Math.round(process.memoryUsage.rss() / 2 ** 20);
  await call('trainer.start');
  return { MiB, threads, files };
}

it(
  'outlasts faults with no hang, no thread or file left over and no unsafe command, and its store opens',
  { timeout: 1000 * SECONDS + 600_000 },
  async ({ annotate }) => {
    const bench = await serveBench(config, emptyFolder());
    const [commands, faults] = [watchMirror(bench), faultsOf(bench)];
    const injected: Record<string, number> = {};
    const samples: Awaited<ReturnType<typeof usage>>[] = [];
    const trips: Record<string, number> = {};
    bench.system.loop.on(
      'state',
      (state) => state.loop === 'tripped' && (trips[state.kind] = (trips[state.kind] ?? 0) + 1),
    );
    for (let tenth = 0; tenth < 10; tenth++) {
      for (
        const endMs = performance.now() + 100 * SECONDS;
        performance.now() < endMs;
        await sleep(random.uniform(0, 3000))
      ) {
        await answered('recovery', recover(bench));
        const name = oneOf(Object.keys(faults));
        injected[name] = (injected[name] ?? 0) + 1;
        await answered(name, faults[name]());
      }
      samples.push(await usage(bench));
      if (SECONDS > 100 || tenth === 9) await expectLearning(bench);
    }
    await bench.call('controller.select', { name: 'policy' });
    await bench.call('policy.pin');
    const { frame, training, calibration, policy } = bench.service.status();
    await annotate(JSON.stringify({ injected, trips, frame, training, commands: [...commands], samples }));
    await bench.stop();

    const [seen, unsafe, lost] = commands;
    expect([seen > 100 * SECONDS, unsafe, lost < seen / 100]).toEqual([true, 0, true]);
    // A stalled client or a thread that is ending may still be there, so the least of each half is compared.
    const least = (key: keyof (typeof samples)[number], from: number): number =>
      Math.min(...samples.slice(from, from + 4).map((sample) => sample[key]));
    // Memory is only reported: the rings' first filling hides a leak here. own-networks.test.ts checks it over swaps.
    for (const key of ['threads', 'files'] as const) expect(least(key, 6) - least(key, 2)).toBeLessThan(12);
    await expectWholeStore(bench.data, bench.system.bench);
    const next = await (await serveBench(config, bench.data)).after(1000);
    expect(next).toMatchObject({ calibration, policy, pinned: true });
    expect(next.strehl).toBeGreaterThan(0.6);
  },
);
