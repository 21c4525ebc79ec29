// What belongs to what, and what a restart keeps.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { serveBench, UNTRAINED, WAITING } from './support/bench.js';
import { alarmsOf, restarted } from './support/restarts.js';

const FLAT = Array.from({ length: 81 }, (_, cell) => (cell === 40 ? 0.5 : 0));

it('keeps the flat, the calibration, the pin and the stopped trainer, whatever is set beside the bench', async () => {
  const bench = await serveBench([WAITING]);
  await bench.call('mirror.shape', { channel: 'flat', command: FLAT });
  await bench.call('controller.select', { name: 'integrator' });
  await bench.call('trainer.stop');
  const { calibration, policy } = await bench.call('policy.pin');
  const unrelated = ['objective.batch=16', 'seed=7', 'calibration.pokeNm=20', 'mirror.maxFrameStep=1'];
  const again = await restarted(bench, unrelated);
  expect([...again.system.loop.flat]).toEqual(FLAT);
  expect(again.service.status()).toMatchObject({
    calibration,
    policy,
    pinned: true,
    controller: 'integrator',
    training: { waitsFor: 'trainer.start' },
    alarm: null,
  });

  const narrow = await restarted(again, ['mirror.strokeMax=0.4']);
  expect(narrow.system.loop.flat[40]).toBe(0);
  expect(alarmsOf(narrow)).toEqual([expect.stringMatching(/without the mirror's flat: .* outside the stroke/)]);

  const modulated = await restarted(narrow, ['simulator.sensor.modulation=1']);
  expect([...modulated.system.loop.flat]).toEqual(FLAT);
  expect(alarmsOf(modulated)).toEqual([
    expect.stringMatching(`without calibration ${calibration} and policy ${policy}.*simulator.sensor.modulation`),
  ]);
});

it('drops optimised modal gains when another gain is typed, and keeps typed ones', async () => {
  const set = ['loop.controller=integrator', 'integrator.gain=0.1', 'integrator.modalGains=[1, 0]'];
  const { call } = await serveBench([UNTRAINED, 'simulator.sky.r0M=0.2', ...set]);
  const modalGains = async () => (await call('config.get', { path: 'integrator.modalGains' })).value as number[];
  expect((await call('gains.optimise', { rounds: 3, frames: 100 })).kept).toBe(true);
  await call('config.set', { path: 'integrator.gain', value: 0.1 });
  expect(await modalGains()).toHaveLength(44);
  await call('config.set', { path: 'integrator.gain', value: 0.6 });
  expect(await modalGains()).toEqual([1, 0]);
});

it('reports a recording whose folder was deleted as lost', async () => {
  const bench = await serveBench([WAITING]);
  const { id } = await bench.call('recording.start', { streams: ['command'] });
  await bench.until(({ recording }) => recording!.frames > 0);
  const ended = bench.call('recording.wait', { id });
  rmSync(join(bench.data, 'recordings', id), { recursive: true });
  expect(await ended).toMatchObject({ frames: 0, ending: 'its files were deleted' });
  expect(alarmsOf(bench)).toEqual([expect.stringContaining(id)]);
});
