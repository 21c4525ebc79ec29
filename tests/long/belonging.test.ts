// Nothing that was made for one bench, calibration or sky drives the mirror on another.
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/config/index.js';
import { type ConvolutionalPolicy, encodePolicy } from '../../src/learning/index.js';
import { type Bench, serveBench, UNTRAINED, WAITING } from '../support/bench.js';
import { emulate, streamSettings } from '../support/emulator.js';
import { emptyFolder } from '../support/folders.js';
import { RecordingMirror } from '../support/recording-mirror.js';
import { alarmsOf } from '../support/restarts.js';

const OTHER_CALIBRATION = /was trained on calibration \w+, and calibration \w+ .* over the tolerance/;

const set = (bench: Bench, path: string, value: number | string | number[]) =>
  bench.call('config.set', { path, value });

describe('a policy', () => {
  it('outlasts a repeated calibration, a new reference and fewer modes', async () => {
    const bench = await serveBench([WAITING, UNTRAINED]);
    const { policy } = bench.service.status();
    await bench.call('calibration.run');
    await set(bench, 'simulator.errors.sensorNm', [0, 0, 0, 25]);
    await bench.call('calibration.run', { steps: ['reference'] });
    await set(bench, 'simulator.errors.sensorNm', []);
    await set(bench, 'calibration.modes', 36);
    await bench.call('calibration.run');
    expect(await bench.call('loop.close')).toMatchObject({ policy, alarm: null });
    expect((await bench.after(800)).strehl).toBeGreaterThan(0.75);
  });

  it.each([0.4, 1])('is refused everywhere once the mirror has moved by %d pitches', async (pitches) => {
    const bench = await serveBench([WAITING, UNTRAINED, 'loop.controller=integrator', 'simulator.sky.r0M=0.2']);
    const [{ calibration }, id] = [await bench.call('policy.pin'), bench.service.status().policy!];
    const file = await bench.download('policies', id);
    await set(bench, 'simulator.mirrorShiftPitches', [pitches, 0]);
    await bench.call('calibration.run');
    expect(bench.service.status()).toMatchObject({ policy: null, pinned: false });
    expect(alarmsOf(bench)).toEqual([expect.stringMatching(OTHER_CALIBRATION)]);
    await bench.call('calibration.delete', { id: calibration! });
    await bench.call('policy.delete', { id });
    await bench.client.upload('policies', file);
    await bench.call('loop.close');
    await expect(bench.call('policy.activate', { id, trial: false })).rejects.toThrow(OTHER_CALIBRATION);
    await expect(bench.call('shadow.start', { id })).rejects.toThrow(OTHER_CALIBRATION);
    await expect(bench.call('ab.run', { a: id, b: 'integrator' })).rejects.toThrow(OTHER_CALIBRATION);
  });

  it('that only names its calibration is held to that, also once it has been deleted', async () => {
    const bench = await serveBench([WAITING, UNTRAINED]);
    const [{ calibration }, own] = [bench.service.status(), bench.system.policy.current as ConvolutionalPolicy];
    const older = encodePolicy({ ...own, description: { ...own.description, sketch: undefined } });
    const { id } = await bench.client.upload('policies', older);
    await bench.call('calibration.run');
    await bench.call('calibration.delete', { id: calibration! });
    await set(bench, 'simulator.mirrorShiftPitches', [1, 1]);
    const [repeated] = await bench.call('calibration.list');
    await bench.call('calibration.run');
    await expect(bench.call('policy.activate', { id })).rejects.toThrow(OTHER_CALIBRATION);
    await bench.call('calibration.apply', { id: repeated.id });
    expect((await bench.call('policy.activate', { id })).id).toBe(id);
  });
});

it('leaves neither modal gains nor a sensor offset to other modes', async () => {
  const few = [
    'calibration.modes=20',
    'loop.controller=integrator',
    'integrator.modalGains=[1, 1, 1, 1, 1, 2, 2, 2, 2, 2]',
  ];
  const bench = await serveBench([UNTRAINED, WAITING, 'simulator.sky.r0M=0.2', ...few], emptyFolder());
  await bench.call('calibration.run');
  await bench.call('sensor.offset', { modesNm: [0, 0, 20] });
  await bench.after(100);
  await bench.call('sensor.offset');
  await set(bench, 'calibration.modes', 44);
  await bench.call('calibration.run');
  expect(bench.system.config.integrator.modalGains).toHaveLength(10);
  await bench.call('loop.close');
  expect(await bench.after(600)).toMatchObject({ loop: 'closed', strehl: expect.toSatisfy((strehl) => strehl > 0.85) });

  await bench.call('loop.open');
  await set(bench, 'calibration.basis', 'zernike');
  await bench.call('calibration.run');
  expect(bench.system.config.integrator.modalGains).toEqual([]);
  expect(alarmsOf(bench)).toEqual([expect.stringContaining('integrator.modalGains are dropped')]);
});

it("gives a module's flat and calibration to no bench with other options, in whatever order they are", async () => {
  const [mirror, data] = [new RecordingMirror(), emptyFolder()];
  const serve = (options: string) =>
    serveBench([...mirror.settings, `hardware.options={folder = ${JSON.stringify(mirror.folder)}, ${options}}`], data);
  const first = await serve('serial = 1, piston = -0.0');
  await first.call('mirror.arm');
  await first.call('source.confirm', { name: 'internal' });
  await first.call('mirror.shape', { channel: 'flat', command: [...new Float32Array(81).with(40, 0.5)] });
  await first.after(100);
  const { id } = await first.call('calibration.run');
  await first.stop();

  const other = await serve('serial = 2, piston = 0.0');
  expect([other.system.loop.flat[40], other.service.status().calibration]).toEqual([0, null]);
  expect(alarmsOf(other)).toEqual([
    expect.stringMatching(`the flat and calibration ${id}.*hardware.options.serial\\)`),
  ]);
  await expect(other.call('calibration.apply', { id })).rejects.toThrow('another bench');
  await other.stop();

  const same = await serve('piston = 0.0, serial = 1');
  expect(same.system.loop.flat[40]).toBe(0.5);
  expect(same.service.status()).toMatchObject({ calibration: id, alarm: null });
});

it('takes up the session of release 0.1.0 under other training settings', async () => {
  const data = emptyFolder();
  cpSync('tests/stores/version-1', data, { recursive: true });
  const bench = await serveBench(loadConfig({ config: 'tests/stores/version-1.toml', set: ['seed=3', WAITING] }), data);
  expect(bench.service.status()).toMatchObject({ policy: '23d14ea713a1', pinned: true, alarm: null });
  expect(readdirSync(join(data, 'sessions'))).toHaveLength(1);
});

it('does not claim a source that a restarted bench may not have', async () => {
  const settings = [...streamSettings(), 'bench.frameRateHz=200'];
  const first = await emulate(settings);
  const bench = await serveBench(settings, emptyFolder());
  expect((await bench.call('source.select', { name: 'sky' })).source).toBe('sky');
  first.child.kill('SIGKILL');
  await first.ended;
  await emulate(settings);
  expect((await bench.after(20)).source).toBeNull();
});
