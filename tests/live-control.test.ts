import { renameSync } from 'node:fs';
import { expect, it } from 'vitest';
import { meanRow, mixRows, norm, rowsOf } from '../src/compute/index.js';
import { coefficientsOf } from '../src/optics/index.js';
import { type Bench, largest, serveBench, UNTRAINED, WAITING } from './support/bench.js';
import { bench as description, CELLS } from './support/tiny.js';
import { savedImage } from './support/reference.js';

async function integratorOnLamp(): Promise<Bench> {
  const bench = await serveBench([WAITING, 'loop.controller=integrator', 'integrator.leak=1']);
  await bench.call('source.select', { name: 'internal', magnitude: -3 });
  await bench.call('loop.close');
  return bench;
}

/** A mean, because an offset comes with a dither of over a nm. */
async function mirrorModesNm(bench: Bench): Promise<number[]> {
  await bench.after(150);
  const { telemetry, records } = bench.system.loop;
  const command = meanRow(Array.from({ length: 64 }, (_, age) => telemetry.copy(records.count - 1 - age, 'command')!));
  return Array.from(coefficientsOf(bench.system.calibration!.basis, command).slice(0, 3), (value) => 1000 * value);
}

const near = (values: number[]): unknown[] => values.map((value) => expect.closeTo(value, -0.5));

it('takes an offset out again, but for a mode whose gain is zero, and drops it on opening', async () => {
  const bench = await integratorOnLamp();
  await bench.call('config.set', { path: 'integrator.modalGains', value: [1, 0] });
  await bench.call('mirror.shape', { channel: 'offset', modesNm: [20, 20, -20] });
  expect(await mirrorModesNm(bench)).toEqual(near([0, 20, 0]));
  expect(await bench.call('loop.open')).toMatchObject({ additions: [] });
  expect(await mirrorModesNm(bench)).toEqual([0, 0, 0]);
});

it('holds the wavefront of a sensor offset, given by mode or as a signal', async () => {
  const bench = await integratorOnLamp();
  await bench.call('sensor.offset', { modesNm: [0, 0, 15] });
  expect(await mirrorModesNm(bench)).toEqual(near([0, 0, 15]));
  const { interaction, modes } = bench.system.calibration!.bundle;
  const [tip] = rowsOf(interaction!, interaction!.length / modes!.count);
  await bench.call('sensor.offset', { signal: [...mixRows([tip], [0.01])] });
  expect(await mirrorModesNm(bench)).toEqual(near([10, 0, 0]));
  await expect(bench.call('sensor.offset', { modesNm: [0, 0, 120] })).rejects.toThrow('where the sensor is linear');
  await bench.call('loop.open');
  await expect(bench.call('calibration.run')).rejects.toThrow('sensor offset would spoil');
});

it('refuses a shape that is out of stroke together with the other channel, or of the wrong size', async () => {
  const { call } = await serveBench([WAITING]);
  const command = Array.from({ length: CELLS }, () => 0.6 * description.mirror.strokeMax);
  await call('mirror.shape', { channel: 'flat', command });
  await expect(call('mirror.shape', { channel: 'offset', command })).rejects.toThrow('outside the stroke');
  await expect(call('mirror.shape', { channel: 'offset', command: [1, 2] })).rejects.toThrow('it has 2 values');
  await expect(call('mirror.shape', { channel: 'offset', modesNm: [1e39] })).rejects.toThrow('not finite');
});

it('plays turbulence on the mirror, which the loop corrects, until it is stopped', async () => {
  const bench = await serveBench([WAITING, 'loop.controller=integrator']);
  await bench.call('source.select', { name: 'internal' });
  await bench.call('turbulence.start', { r0M: 0.15 });
  expect((await bench.after(600)).strehl).toBeLessThan(0.6);
  await bench.call('loop.close');
  expect((await bench.after(600)).strehl).toBeGreaterThan(0.9);
  expect(await bench.call('turbulence.stop')).toMatchObject({ additions: [], loop: 'closed' });
  await bench.after(200);
  expect(norm(await bench.read('command'))).toBeLessThan(0.2);
});

it('raises gains that are too low, and keeps them', async () => {
  const bench = await serveBench([
    'loop.controller=integrator',
    'integrator.gain=0.1',
    'integrator.leak=0.99',
    'simulator.sky.r0M=0.2',
  ]);
  const before = (await bench.after(600)).strehl!;
  expect(await bench.call('gains.optimise', { frames: 200 })).toMatchObject({ kept: true });
  expect((await bench.after(600)).strehl).toBeGreaterThan(before + 0.03);
  expect(
    Math.min(...((await bench.call('config.get', { path: 'integrator.modalGains' })).value as number[])),
  ).toBeGreaterThan(1);
});

it('changes the star at the frame that it names', async () => {
  const bench = await serveBench([UNTRAINED]);
  await bench.after(5);
  const { frame } = await bench.call('config.set', { path: 'simulator.sky.magnitude', value: 6.5 });
  await bench.after(20);
  const lightAt = (index: number): number => bench.system.loop.records.scalar(index, 'light');
  expect(lightAt(frame - 1) / lightAt(frame)).toSatisfy((ratio: number) => ratio > 7 && ratio < 14);
});

it('says why a setting cannot be changed', async () => {
  const { call } = await serveBench([UNTRAINED]);
  await expect(call('config.set', { path: 'mirror.strokeMax', value: 9 })).rejects.toThrow('only at start-up');
  await expect(call('config.set', { path: 'calibration.modes', value: 9 })).rejects.toThrow('call loop.open');
  await expect(call('config.set', { path: 'integrator.gian', value: 1 })).rejects.toThrow('nearest is integrator.gain');
  await expect(call('config.set', { path: 'integrator.gain', value: 9 })).rejects.toThrow('integrator.gain is 9');
  await expect(call('config.get', { path: 'constructor' })).rejects.toThrow('unknown setting');
  await expect(call('source.select', { name: 'dark' })).rejects.toThrow('call loop.open');
  expect((await call('config.get', { path: 'integrator.gain' })).value).toBe(0.6);
});

it('lets an opening overtake a closing that was asked for before it, but not one after it', async () => {
  const bench = await serveBench([WAITING]);
  const id = (await bench.call('status')).policy!;
  await Promise.allSettled([bench.call('policy.activate', { id }), bench.call('loop.close'), bench.call('loop.open')]);
  expect((await bench.after(100)).loop).toBe('open');
  expect(largest(await bench.read('command'))).toBe(0);
  await bench.call('loop.close');
  await Promise.all([bench.call('loop.open'), bench.call('loop.close')]);
  expect((await bench.after(100)).loop).toBe('closed');
});

it('goes on through a change of the optics when its files have gone, and keeps that bench apart from the next start', async () => {
  const file = savedImage([32, 32], new Float32Array(1024));
  const set = [UNTRAINED, `simulator.errors.scienceFile=${file}`];
  const bench = await serveBench(set);
  const { calibration } = await bench.call('loop.open');
  renameSync(file, `${file}.moved`);
  await bench.call('config.set', { path: 'simulator.sensor.modulation', value: 0.5 });
  expect((await bench.call('calibration.run')).id).not.toBe(calibration);
  await bench.stop();
  renameSync(`${file}.moved`, file);
  expect((await serveBench(set, bench.data)).service.status().calibration).toBe(calibration);
});
