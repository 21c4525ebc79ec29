// After each fault the mirror is safe, and the store opens whole.
import { expect, it, vi } from 'vitest';
import { type ConvolutionalPolicy, encodePolicy } from '../src/learning/index.js';
import { type Bench, largest, serveBench, UNTRAINED } from './support/bench.js';
import { crash, expectFlatMirror, expectWholeStore, mirrorOf } from './support/faults.js';

async function expectRecovery(bench: Bench): Promise<void> {
  await expect(bench.call('loop.close')).rejects.toThrow('call loop.reset');
  expect((await bench.call('loop.open')).loop).toBe('tripped');
  await bench.call('config.set', { path: 'simulator.fault', value: 'none' });
  expect((await bench.call('loop.reset')).loop).toBe('open');
  await bench.after(10);
  await bench.call('loop.close');
  expect(await bench.after(600)).toMatchObject({ loop: 'closed', strehl: expect.toSatisfy((strehl) => strehl > 0.6) });
  await bench.stop();
  await expectWholeStore(bench.data);
}

it.each([
  ['no-light', 'light was lost'],
  ['nan-pixel', 'not finite'],
  ['camera-freezes', 'same frame'],
])(
  'trips on %s, flattens the mirror, saves the last records and stays tripped until it is reset',
  async (value, reason) => {
    const bench = await serveBench([UNTRAINED]);
    await bench.after(300);
    await bench.call('config.set', { path: 'simulator.fault', value });
    const tripped = await bench.until(({ loop }) => loop === 'tripped');
    expect(tripped.reason).toContain(reason);
    await expectFlatMirror(bench);
    await expect
      .poll(() => bench.call('recording.list'), { timeout: 10_000 })
      .toMatchObject([
        { origin: 'trip', ending: expect.stringContaining(reason), frames: expect.toSatisfy((frames) => frames > 300) },
      ]);
    await expectRecovery(bench);
  },
);

it('trips when the camera stops, and flattens the mirror without frames', async () => {
  const slow = ['bench.clock=realtime', 'bench.frameRateHz=500', 'simulator.sky.r0M=0.2', 'simulator.sky.windMPerS=5'];
  const bench = await serveBench([...slow, 'loop.controller=integrator']);
  await bench.after(50);
  expect(largest(mirrorOf(bench))).toBeGreaterThan(0);
  await bench.call('config.set', { path: 'simulator.fault', value: 'camera-stops' });
  expect((await bench.until(({ loop }) => loop === 'tripped')).reason).toContain('no frame came');
  await expectFlatMirror(bench);
  await bench.call('loop.reset');
  await expect(bench.call('calibration.run')).rejects.toThrow('no frame came');
  await expectRecovery(bench);
});

it('trips when the mirror saturates', async () => {
  const bench = await serveBench([
    'loop.controller=integrator',
    'mirror.strokeMin=-0.2',
    'mirror.strokeMax=0.3',
    'integrator.leak=1',
  ]);
  expect((await bench.until(({ loop }) => loop === 'tripped')).reason).toContain('end of their stroke');
  await expectFlatMirror(bench);
});

it('refuses NaN weights at the door, and trips on any that got past it', async () => {
  const bench = await serveBench([UNTRAINED]);
  const sound = bench.system.policy.current as ConvolutionalPolicy;
  const poisoned = { ...sound, weights: sound.weights.map(() => NaN) };
  await expect(bench.client.upload('policies', encodePolicy(poisoned))).rejects.toThrow('not finite');
  await bench.system.policy.use(poisoned);
  expect((await bench.until(({ loop }) => loop === 'tripped')).reason).toContain('not finite');
  await expectFlatMirror(bench);
  await bench.call('policy.activate', { id: (await bench.call('policy.list'))[0].id });
  await expectRecovery(bench);
});

it('goes on when the trainer dies, and starts another', async () => {
  const bench = await serveBench();
  const started = vi.spyOn(bench.system.workers, 'startTrainer');
  const { training } = await bench.until((status) => status.training.swaps > 0);
  crash(started.mock.results[0].value);
  const later = await bench.until(
    (status) => started.mock.calls.length > 1 && status.training.swaps > training.swaps + 1,
  );
  expect(later.loop).toBe('closed');
  expect((await bench.call('alarm.list')).map(({ message }) => message)).toContainEqual(
    expect.stringContaining('trainer thread stopped'),
  );
  await bench.stop();
  await expectWholeStore(bench.data);
});

it("flattens the mirror when the loop's thread dies, and starts another on a reset", async () => {
  const bench = await serveBench();
  await bench.after(300);
  crash(bench.system.loop['thread']);
  expect((await bench.until(({ loop }) => loop === 'tripped')).reason).toContain('loop thread stopped');
  await expectFlatMirror(bench);
  await expectRecovery(bench);
});
