// What a calibration fits of a bench, and the twin that it gives.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { decodeBundle, encodeBundle } from '../../src/calibration/index.js';
import { dot, mixRows, rowsOf } from '../../src/compute/index.js';
import { type Config, loadConfig } from '../../src/config/index.js';
import { Simulator } from '../../src/sim-backend/index.js';
import { serveBench, WAITING } from '../support/bench.js';
import { emptyFolder } from '../support/folders.js';
import { relativeError, sum } from '../support/numbers.js';
import { bench as description, CELLS } from '../support/tiny.js';
import { FITTED_PUPILS, UNMATCHED } from '../support/unmatched.js';

describe('a calibration', () => {
  it('measures a bench that is unlike its description, and gives a twin that makes the same frames', async () => {
    const bench = await serveBench([WAITING, ...UNMATCHED], emptyFolder());
    const entry = await bench.call('calibration.run');
    expect(entry).toMatchObject({
      deadActuators: [],
      twinProblem: null,
      unexplained: expect.toSatisfy((share) => share < 0.01),
      pupils: FITTED_PUPILS.map(({ y, x }) => ({
        y: expect.closeTo(y, 1),
        x: expect.closeTo(x, 1),
        diameter: expect.closeTo(11.4, 0.7),
      })),
      registration: {
        isFlipped: true,
        turnDeg: expect.closeTo(-125, 0.5),
        scale: expect.closeTo(1.03, 1.7),
        shiftPitches: [expect.closeTo(0.3, 1.3), expect.closeTo(-0.2, 1.3)],
      },
      optics: {
        lampObstruction: expect.closeTo(0, 1),
        gain: expect.closeTo(1, 0.8),
        gainScatter: expect.closeTo(0.08, 1.4),
        coupling: expect.closeTo(1.3 * 0.2 - 0.3 * 0.5, 1.5),
        quadraticPerUm: expect.closeTo(0.04, 1.4),
        staticNm: expect.closeTo(50, -0.6),
        countsPerElectron: expect.closeTo(2, 0.3),
      },
    });
    const file = await bench.download('calibrations', entry.id);
    expect(Buffer.from(encodeBundle(decodeBundle(file, bench.system.bench), bench.system.bench)).equals(file)).toBe(
      true,
    );

    const config = join(emptyFolder(), 'twin.toml');
    writeFileSync(config, await bench.download('calibrations', entry.id, 'toml'));
    const command = Float32Array.from(
      description.mirror.geometry.actuatorMap,
      (present, cell) => 0.15 * present * Math.sin(cell ** 2),
    );
    async function lampFrame(settings: Config): Promise<Float32Array> {
      const { pixels } = await (await Simulator.create(settings)).expose(command);
      const light = pixels.map(
        (counts) => counts - settings.simulator.sensor.countsPerElectron * settings.simulator.sensor.biasElectrons,
      );
      return mixRows([light], [1 / sum(light)]);
    }
    expect(relativeError(await lampFrame(loadConfig({ config })), await lampFrame(bench.system.config))).toBeLessThan(
      0.07,
    );
  });

  it('finds the gains and a small shift of a bench that is nearly as described', async () => {
    const near = ['simulator.gainScatter=0.06', 'simulator.mirrorShiftPitches=[0.1,-0.05]'];
    const { call } = await serveBench([WAITING, ...near], emptyFolder());
    expect(await call('calibration.run')).toMatchObject({
      unexplained: expect.toSatisfy((share) => share < 0.01),
      registration: { shiftPitches: [expect.closeTo(0.1, 1.5), expect.closeTo(-0.05, 1.5)] },
      optics: { gainScatter: expect.closeTo(0.06, 1.5) },
    });
  });

  it('finds a single dead actuator among the hundreds of such a bench', async () => {
    const set = [WAITING, 'bench.clock=lockstep', 'simulator.deadActuators=[[5,9]]'];
    const bench = await serveBench(loadConfig({ set }), emptyFolder());
    const { id, deadActuators } = await bench.call('calibration.run');
    expect(deadActuators).toEqual([[5, 9]]);
    const { model } = decodeBundle(await bench.download('calibrations', id), bench.system.bench);
    expect(model!.gains[5 * 17 + 9]).toBeLessThan(0.4);
  });

  it('regresses on the twin for all modes whatever the cut-off, and keeps the twin through a new registration', async () => {
    const bench = await serveBench([WAITING]);
    await bench.call('config.set', { path: 'twin.use', value: 'always' });
    await bench.call('config.set', { path: 'calibration.cutOff', value: 30 });
    const { id, made } = await bench.call('calibration.run', { steps: ['registration', 'reconstructor'] });
    expect(made).toEqual(['registration', 'optics', 'reconstructor', 'sky']);
    const { skyReconstructor, interaction } = decodeBundle(
      await bench.download('calibrations', id),
      bench.system.bench,
    );
    const [readers, signals] = [skyReconstructor!, interaction!].map((matrix) => rowsOf(matrix, matrix.length / 44));
    // It makes up for the sky's optical gain at tilt, and trusts the finest modes less, into which the rest aliases.
    const [tilt, fine] = [0, 40].map((mode) => dot(readers[mode], signals[mode]));
    expect(tilt).toSatisfy((gain) => gain > 1.2 && gain < 3);
    expect(fine).toSatisfy((gain) => gain > 0.3 && gain < 1);
    await bench.call('config.set', { path: 'twin.use', value: 'never' });
    await expect(bench.call('calibration.run', { steps: ['sky'] })).rejects.toThrow('needs a twin');
  });

  it('is made about a flat that has dead actuators at the ends of their stroke', async () => {
    const { call } = await serveBench([WAITING, 'simulator.deadActuators=[[0,3],[0,5],[8,3],[8,5]]'], emptyFolder());
    const command = Array.from({ length: CELLS }, (_, cell) => ([3, 5, 75, 77].includes(cell) ? 5 : 0));
    await call('mirror.shape', { channel: 'flat', command });
    expect(await call('calibration.run')).toMatchObject({ lacks: [], twinProblem: null });
  });
});
