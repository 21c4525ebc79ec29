import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import { readFits } from '../../src/formats/index.js';
import { ERROR_CODES } from '../../src/protocol/index.js';
import { type Bench, largest, serveBench, WAITING } from '../support/bench.js';
import { fits } from '../support/containers.js';
import { emptyFolder } from '../support/folders.js';
import { relativeError } from '../support/numbers.js';
import { bench as description, CELLS } from '../support/tiny.js';

async function imageOf(bench: Bench, id: string, name: string) {
  return readFits(await bench.download('calibrations', id)).find(({ header }) => header.EXTNAME === name)!;
}

async function strehlWithIntegrator(bench: Bench): Promise<number | null> {
  await bench.call('config.set', { path: 'simulator.sky.r0M', value: 0.2 });
  await bench.call('controller.select', { name: 'integrator' });
  await bench.call('loop.close');
  return (await bench.after(700)).strehl;
}

describe('a calibration', () => {
  it('finds the bias, the true delay and the dead actuators, and leaves the bench as it was', async () => {
    const flaws = [
      'simulator.sensor.biasElectrons=100',
      'simulator.extraDelayFrames=1',
      'simulator.deadActuators=[[3,5]]',
    ];
    const bench = await serveBench([WAITING, 'calibration.modes=40', ...flaws], emptyFolder());
    await expect(bench.call('loop.close')).rejects.toThrow('not calibrated');
    const entry = await bench.call('calibration.run');
    expect(entry).toMatchObject({ delayFrames: expect.closeTo(3, 1), deadActuators: [[3, 5]], modes: 40, lacks: [] });
    expect(entry.grade).toMatchObject({ pokeNm: 10, linearity: expect.closeTo(1, 1), gain: expect.closeTo(1, 1) });
    expect(readFits(await bench.download('calibrations', entry.id))[0].header.SNR).toBe(entry.grade!.signalToNoise);
    expect(largest((await imageOf(bench, entry.id, 'DARK')).data)).toBe(100);
    expect(await bench.call('status')).toMatchObject({ calibration: entry.id, source: 'sky', loop: 'open' });
    expect(largest(await bench.read('command'))).toBe(0);
    await expect(bench.call('bootstrap.run')).rejects.toThrow('bench.delayFrames = 3');
  });

  it('measures the same matrix with Hadamard patterns as with push-pull', async () => {
    const bench = await serveBench([WAITING]);
    const pushPull = await imageOf(bench, (await bench.call('status')).calibration!, 'INTERACTION');
    await bench.call('config.set', { path: 'calibration.method', value: 'hadamard' });
    const { id, made } = await bench.call('calibration.run', { steps: ['matrix'] });
    expect(made).toEqual(['matrix', 'reconstructor']);
    expect(relativeError((await imageOf(bench, id, 'INTERACTION')).data, pushPull.data)).toBeLessThan(0.15);
  });

  it('on Zernike modes with a cut-off closes the loop', async () => {
    const bench = await serveBench([WAITING]);
    await bench.call('config.set', { path: 'calibration.basis', value: 'zernike' });
    await bench.call('config.set', { path: 'calibration.cutOff', value: 27 });
    expect(await bench.call('calibration.run', { steps: ['basis'] })).toMatchObject({ basis: 'zernike', modes: 27 });
    expect(await strehlWithIntegrator(bench)).toBeGreaterThan(0.85);
    expect(await bench.read('coefficients')).toHaveLength(27);
  });

  it.each([
    ['simulator.fault', 'no-light', 'sees no light'],
    ['simulator.fault', 'mirror-stuck', 'does not see the mirror move'],
    ['calibration.maxCondition', 1.01, 'condition number'],
    ['calibration.pokeNm', 400, 'pokes of 400 nm are not linear'],
  ])('with %s = %s is refused, and changes nothing', async (path, value, reason) => {
    const bench = await serveBench([WAITING]);
    const before = await bench.call('calibration.list');
    await bench.call('config.set', { path, value });
    await expect(bench.call('calibration.run')).rejects.toMatchObject({
      code: ERROR_CODES.refused,
      message: expect.stringContaining(reason),
    });
    expect(await bench.call('calibration.list')).toEqual(before);
    expect((await bench.call('status')).calibration).toBe(before[0].id);
  });

  it('can be cancelled, leaves no poke, and keeps other changes out meanwhile', async () => {
    const bench = await serveBench([WAITING, 'calibration.framesPerPoke=2']);
    await bench.call('config.set', { path: 'calibration.framesPerPoke', value: 100 });
    const outcome = bench.call('calibration.run', { steps: ['matrix'] }).catch((error: Error) => error.message);
    await bench.until(() => largest(bench.service.streams.newest('command')?.values ?? [0]) > 0);
    await expect(bench.call('loop.close')).rejects.toThrow('calibration is running');
    expect(await bench.call('operation.cancel')).toMatchObject({ operation: null, source: 'sky' });
    expect(await outcome).toContain('cancelled');
    await bench.after(1);
    expect(largest(await bench.read('command'))).toBe(0);
  });

  it('is neither run nor applied on a closed loop, and the one in use is not deleted', async () => {
    const { call } = await serveBench();
    const id = (await call('status')).calibration!;
    await expect(call('calibration.run')).rejects.toThrow('call loop.open');
    await expect(call('calibration.apply', { id })).rejects.toThrow('call loop.open');
    await expect(call('calibration.delete', { id })).rejects.toThrow('in use');
  });
});

describe('an imported', () => {
  it('flat gets a reference of its own, and lasts over a restart', async () => {
    const bench = await serveBench([WAITING]);
    const flat = Float32Array.from(description.mirror.geometry.actuatorMap, (present) => present / 16);
    const imported = await bench.client.upload('calibrations', fits(flat, [9, 9]), { part: 'flat' });
    const { id, made } = await bench.call('calibration.run', { from: imported.id, steps: [] });
    expect(made).toEqual(['reference']);
    await bench.stop();
    const again = await serveBench([WAITING], bench.data);
    expect((await again.after(60)).calibration).toBe(id);
    expect(await again.read('command')).toEqual(flat);
  });

  it('interaction matrix closes the loop, unless its sign is wrong', async () => {
    const bench = await serveBench([WAITING]);
    const { data, shape } = await imageOf(bench, (await bench.call('status')).calibration!, 'INTERACTION');
    const upload = (matrix: Float32Array) =>
      bench.client.upload('calibrations', fits(matrix, shape), { part: 'interaction' });
    await expect(upload(data.map((value) => -value))).rejects.toThrow('check its sign');
    await expect(upload(data.map((value, index) => (index < data.length / 44 ? -value : value)))).rejects.toThrow(
      'mode 0 as -1',
    );
    await bench.call('calibration.apply', { id: (await upload(data)).id });
    expect(await strehlWithIntegrator(bench)).toBeGreaterThan(0.9);
  });

  it('actuator map takes an actuator out of the loop', async () => {
    const bench = await serveBench([WAITING]);
    const map = Float32Array.from(description.mirror.geometry.actuatorMap).with(3 * 9 + 3, 0);
    const { id, lacks } = await bench.client.upload('calibrations', fits(map, [9, 9]), { part: 'actuator-map' });
    expect(lacks).toEqual(['basis', 'matrix', 'reconstructor']);
    await expect(bench.call('calibration.apply', { id })).rejects.toThrow('still lacks');
    await bench.call('calibration.run', { from: id, steps: [] });
    await strehlWithIntegrator(bench);
    expect(Array.from((await bench.read('command')).subarray(30, 32), (value) => value === 0)).toEqual([true, false]);
  });

  it('file that is foreign, cut short or beyond the stroke is refused', async () => {
    const { client, call } = await serveBench([WAITING]);
    const flat = (value: number): Uint8Array => fits(new Float32Array(CELLS).fill(value), [9, 9]);
    const cases: [Uint8Array, 'flat' | 'bundle', string][] = [
      [Buffer.from('1,2,3'), 'bundle', 'not a FITS file'],
      [Buffer.from('1,2,3'), 'flat', 'it has 3 values'],
      [flat(0).subarray(0, 3000), 'flat', 'cut short'],
      [flat(99), 'flat', 'outside the stroke'],
      [flat(NaN), 'flat', 'not finite'],
      [fits(new Float32Array(5), [5]), 'flat', 'it has 5 values'],
      [fits(new Float32Array(CELLS), [3, 27]), 'flat', 'shape [3, 27]'],
      [flat(0), 'bundle', 'not a pclb calibration'],
    ];
    for (const [file, part, reason] of cases) {
      await expect(client.upload('calibrations', file, { part })).rejects.toMatchObject({
        code: ERROR_CODES.invalidParams,
        message: expect.stringContaining(reason),
      });
    }
    expect(await call('calibration.list')).toHaveLength(1);
  });
});

it('switches the light back when it is cancelled before its first step', async () => {
  const bench = await serveBench([WAITING]);
  const { calibrations, context } = bench.service;
  const running = calibrations.run({ from: 'current', apply: true, label: '' });
  await once(context.events, 'event');
  await Promise.allSettled([running, context.operations.cancel()]);
  await bench.after(100);
  expect((await bench.call('loop.close')).source).toBe('sky');
  expect((await bench.after(300)).loop).toBe('closed');
});
