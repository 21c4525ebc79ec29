// The server on a bench that is not its own simulator.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { loadConfig } from '../../src/config/index.js';
import { Stream } from '../../src/hal/index.js';
import { type Bench, largest, serveBench } from '../support/bench.js';
import { emulate, ownMirrorFiles, streamSettings } from '../support/emulator.js';
import { emptyFolder, preparedStore } from '../support/folders.js';
import { pclb, TINY } from '../support/pclb.js';
import { bench as tiny } from '../support/tiny.js';

// Slow and mild enough for a busy machine.
const MILD = [
  'bench.frameRateHz=500',
  'simulator.sky.r0M=0.2',
  'simulator.sky.windMPerS=5',
  'loop.controller=integrator',
];
const asOptions = (set: string[]): string[] => ['--config', TINY, ...set.flatMap((setting) => ['--set', setting])];

function commandStream(directory: string): { count: number; largest: number } {
  const stream = new Stream(join(directory, 'pclb_command.im.shm'), 'inspect');
  onTestFinished(() => stream.close());
  const values = new Float32Array(stream.length);
  while (!stream.read(values));
  return { count: stream.count(), largest: largest(values) };
}

async function strehlOnSky(bench: Bench): Promise<number | null> {
  await bench.call('source.select', { name: 'sky' });
  await bench.call('loop.close');
  return (await bench.after(600)).strehl;
}

it('writes nothing until it is armed, trips when the emulator is killed, and reconnects disarmed', async () => {
  const directory = emptyFolder();
  const set = [...streamSettings(directory), ...MILD];
  const bench = await serveBench(set, preparedStore());
  expect((await bench.until(({ benchProblem }) => benchProblem)).benchProblem).toContain(
    'pclb_frame.im.shm is missing',
  );
  await expect(bench.call('mirror.arm')).rejects.toThrow('pclb_command.im.shm is missing');

  const first = await emulate(set);
  expect(await bench.after(50)).toMatchObject({ loop: 'open', armed: false, benchProblem: null, calibration: null });
  await expect(bench.call('calibration.run')).rejects.toThrow('call mirror.arm');
  await expect(
    bench.call('calibration.apply', (await bench.call('calibration.list')).map(({ id }) => ({ id }))[0]),
  ).rejects.toThrow('measured on the simulator');
  const survey = JSON.parse((await pclb('doctor', '--json', ...asOptions(set))).stdout);
  // A busy machine may not keep the rate.
  expect(survey.problems.filter((problem: string) => !problem.startsWith('frames come at'))).toEqual([]);
  expect(survey.streams).toContainEqual(
    expect.objectContaining({
      version: '2.00',
      place: 'host',
      shape: tiny.camera.shape,
      rateHz: expect.toSatisfy((rate) => rate > 0),
    }),
  );
  expect(commandStream(directory).count).toBe(0);

  await bench.call('mirror.arm');
  expect((await bench.call('calibration.run')).delayFrames).toBeCloseTo(2, 0);
  expect(await strehlOnSky(bench)).toBeGreaterThan(0.9);
  first.child.kill('SIGKILL');
  expect((await bench.until(({ loop }) => loop === 'tripped')).reason).toContain('no frame came');
  await expect.poll(() => commandStream(directory).largest).toBe(0);
  await bench.call('loop.reset');
  await expect(bench.call('calibration.run')).rejects.toThrow('no frame came');
  expect([bench.service.status().benchProblem, bench.service.isReady]).toEqual([
    expect.stringContaining('start the camera'),
    false,
  ]);

  await emulate(set);
  await bench.after(200);
  expect(await bench.call('loop.reset')).toMatchObject({ loop: 'open', armed: false });
  expect(commandStream(directory).count).toBe(0);
  await bench.call('mirror.arm');
  expect(await strehlOnSky(bench)).toBeGreaterThan(0.9);
  await bench.stop();
  expect(commandStream(directory).largest).toBe(0);
});

it("closes the loop on GHOST's conventions, with the user's map and modes, and finds a wrong orientation first", async () => {
  const folder = emptyFolder();
  const { hardware, bench: timing, calibration } = loadConfig({ preset: 'ghost' });
  const conventions = (['delivers', 'transpose', 'frameScale', 'heldFrames'] as const).map(
    (key) => `hardware.${key}=${hardware[key]}`,
  );
  const files = [
    ...ownMirrorFiles(folder),
    `calibration.basis=${calibration.basis}`,
    `calibration.skippedModes=${calibration.skippedModes}`,
  ];
  const set = [
    ...streamSettings(folder),
    ...MILD,
    ...conventions,
    ...files,
    `bench.delayFrames=${timing.delayFrames}`,
    'integrator.gain=0.4',
  ];
  await emulate(set);

  const wrong = await serveBench([...set, 'hardware.transpose=false'], emptyFolder());
  await wrong.call('mirror.arm');
  await expect(wrong.call('calibration.run')).rejects.toThrow('change hardware.transpose');
  const bench = await serveBench(set, emptyFolder());
  await expect(bench.call('mirror.arm')).rejects.toThrow('written by another process');
  await wrong.call('mirror.disarm');
  await bench.call('mirror.arm');
  expect(await bench.call('calibration.run')).toMatchObject({
    basis: 'imported',
    modes: 30,
    delayFrames: expect.closeTo(3, 0),
  });
  expect(await strehlOnSky(bench)).toBeGreaterThan(0.85);

  bench.system.loop['thread']['worker'].postMessage(null);
  expect(await bench.until(({ loop }) => loop === 'tripped')).toMatchObject({ armed: false, benchProblem: null });
  // Without being asked.
  await bench.until(({ mirror }) => mirror === 'flat');
  expect(commandStream(folder).largest).toBe(0);
});

it('drives the example of a backend, and waits for the operator to switch its light', async () => {
  const { hardware } = loadConfig({ config: 'examples/backend.toml' });
  expect(hardware.module).toBe(resolve('examples/backend.mjs'));
  const set = [
    'hardware.backend=module',
    `hardware.module="${hardware.module}"`,
    'hardware.delivers=reconstructed',
    'hardware.options={tilt=0.2}',
  ];
  const bench = await serveBench(['bench.clock=realtime', 'loop.controller=integrator', ...set], emptyFolder());
  await bench.call('mirror.arm');
  const calibrated = bench.call('calibration.run');
  expect((await bench.until(({ awaitedSource }) => awaitedSource)).awaitedSource).toBe('internal');
  await (await bench.connect()).call('source.confirm', { name: 'internal' });
  await calibrated;
  await bench.after(5);
  const before = largest(await bench.read('coefficients'));
  await bench.call('loop.close');
  await bench.after(100);
  expect(largest(await bench.read('coefficients')) / before).toBeLessThan(0.1);
});

it("carries GHOST's stand-in map only in simulation", async () => {
  expect(loadConfig({ preset: 'ghost-sim' }).mirror.rowLengths.reduce((sum, length) => sum + length)).toBe(492);
  const directory = emptyFolder();
  const foreign = join(directory, 'commands_image.im.shm');
  writeFileSync(foreign, 'not a stream');
  const { code, stdout } = await pclb('doctor', '--preset', 'ghost', '--set', `hardware.directory="${directory}"`);
  expect([code, readFileSync(foreign, 'utf8')]).toEqual([1, 'not a stream']);
  expect(stdout).toMatch(/commands_image.im.shm is not an ImageStreamIO file[^]*leak_command.im.shm is missing/);
  expect(stdout).toContain('there is no calibration.basisFile');
  expect(loadConfig({ preset: 'ghost' }).mirror.rowLengths).toEqual([]);
  expect((await pclb('emulate', '--preset', 'ghost', '--data', directory)).stderr).toContain(
    'hardware.directory of its own',
  );
});
