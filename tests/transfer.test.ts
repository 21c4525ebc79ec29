// From the lamp to the sky: what a calibration finds, how a bootstrap is graded, and what the sky corrects.
import { describe, expect, it, onTestFinished } from 'vitest';
import { dot, meanRow, Random, rowsOf } from '../src/compute/index.js';
import { digest } from '../src/formats/index.js';
import { policyOf } from '../src/learning/index.js';
import { drawInLock } from '../src/procedures/bootstrap-episodes.js';
import { judge } from '../src/procedures/grade.js';
import { ERROR_CODES } from '../src/protocol/index.js';
import { settingsOfCalibration } from '../src/store/index.js';
import type { SimulatedSystem } from '../src/system/truth.js';
import { serveBench, WAITING } from './support/bench.js';
import { CELLS, preparedSystem, tinyConfig } from './support/tiny.js';

const QUICK = [
  'rounds=1',
  'episodesPerRound=8',
  'reconstructorSteps=100',
  'imitationSteps=100',
  'dynamicsSteps=0',
  'policySteps=0',
].map((setting) => `bootstrap.${setting}`);

describe('a calibration', () => {
  it('fits the static aberration again with a reference that has changed', async () => {
    const { call } = await serveBench([WAITING]);
    await call('config.set', { path: 'simulator.errors.sensorNm', value: [0, 0, 0, 25] });
    expect((await call('calibration.run', { steps: ['reference'] })).optics!.staticNm).toBeCloseTo(25, -0.5);
  });

  it('that an earlier method cached is not taken for one of this method', async () => {
    const { call } = await serveBench([WAITING]);
    const [{ id, madeWith }] = await call('calibration.list');
    expect(id).not.toBe(digest(settingsOfCalibration(tinyConfig())));
    expect(madeWith).toMatchObject({ method: 5, calibration: { modes: 44 } });
  });
});

describe('a bootstrap', () => {
  const turbulenceNm = [500, 500, 500, 500];
  it.each([
    [[300, 40, 40, 45], [300, 60, 60, 60], null, false],
    [[300, 90, 90, 90], [300, 40, 40, 40], null, true],
    // Behind a first stage there is little that either can take out.
    [[450, 400, 400, 400], [450, 380, 380, 380], null, true],
    [[300, 40, 40, 200], [300, 60, 60, 60], 'loses lock', true],
    [[450, 400, 400, 400], [300, 60, 60, 60], 'does not find lock', true],
    [[500, 600, 900, 2000], [500, 3000, 3000, 3000], 'diverges', false],
    [[500, NaN, NaN, NaN], [300, 60, 60, 60], 'diverges', false],
  ])(
    'that leaves %j beside an integrator of %j has the problem %s',
    (policyNm, integratorNm, problem, trailsIntegrator) => {
      expect(judge({ turbulenceNm, policyNm, integratorNm })).toMatchObject({ problem, trailsIntegrator });
    },
  );

  it('is refused with its figures if its policy does not close the loop, and the live one stays', async () => {
    const bench = await serveBench([WAITING]);
    const [{ policy }, stored] = [await bench.call('status'), await bench.call('policy.list')];
    expect(stored.at(-1)!.bootstrap).toMatchObject({ problem: null, trailsIntegrator: false });
    for (const setting of [...QUICK, 'bootstrap.imitationSteps=0'].map((text) => text.split('=')))
      await bench.call('config.set', { path: setting[0], value: Number(setting[1]) });
    await expect(bench.call('bootstrap.run')).rejects.toMatchObject({
      code: ERROR_CODES.refused,
      message: expect.stringMatching(/its policy (diverges|does not find lock): of \d+ nm rms .* left \d+ nm/),
    });
    expect([(await bench.call('status')).policy, await bench.call('policy.list')]).toEqual([policy, stored]);
  });

  it('is refused if the flat leaves no stroke for the turbulence', async () => {
    const { call } = await serveBench([WAITING]);
    await call('mirror.shape', {
      channel: 'flat',
      command: [...new Float32Array(CELLS).with(38, 4.98).with(39, -4.98)],
    });
    await expect(call('bootstrap.run')).rejects.toThrow(/the stroke beside the flat holds only \d+%/);
  });
});

describe('on the sky', () => {
  /** The mean command by mode, in nm, on a sky that is the same each time. */
  async function meanModesNm(system: SimulatedSystem, close: () => Promise<unknown>): Promise<number[]> {
    await system.loop.open();
    await system.simulator.changeConditions({ skyName: 'the same' });
    await system.light.select('sky');
    await close();
    const means: Float32Array[] = [];
    for (let stretch = 0; stretch < 12; stretch++) {
      const { first, count } = await system.loop.call.passFrames(250);
      await system.dithering.review();
      means.push(
        meanRow(Array.from({ length: count }, (_, index) => system.loop.telemetry.copy(first + index, 'correction')!)),
      );
    }
    return rowsOf(system.calibration!.basis.analysers, CELLS).map((mode) => 1000 * dot(mode, meanRow(means.slice(4))));
  }

  it.each([
    ['policy', 0.08],
    ['integrator', 0.14],
  ] as const)('the %s holds an offset at its size at r0 = %d m, where the optical gain is low', async (name, r0M) => {
    const { system, pretrained } = await preparedSystem(`simulator.sky.r0M=${r0M}`);
    await system.policy.use(policyOf(pretrained.state));
    const close = () =>
      system.loop.close(
        name === 'policy' ? { name } : { name, settings: system.config.integrator, reconstructor: 'linear' },
      );
    const held: number[] = [];
    for (const nm of [30, -30]) {
      await system.dithering.hold(new Float32Array(44).with(20, nm / 1000));
      held.push((await meanModesNm(system, close))[20]);
    }
    expect(system.dithering.opticalGain).toBeLessThan(0.85);
    expect(Math.abs((held[0] - held[1]) / 60 - 1)).toBeLessThan(0.1);
  });
});

it('plays the same episodes on the twin whether they are asked for in turn or at once', async () => {
  const { system } = await preparedSystem();
  const plans = drawInLock(system.config, new Random(1), 2, true);
  const [patient, hasty] = [system.workers.startTwin()!, system.workers.startTwin()!];
  onTestFinished(() => Promise.all([patient.stop(), hasty.stop()]).then(() => undefined));
  await Promise.all([patient.call.use({}), hasty.call.use({})]);
  const inTurn = [await patient.call.play(plans[0]), await patient.call.play(plans[1])];
  const atOnce = await Promise.all(plans.map((plan) => hasty.call.play(plan)));
  expect(atOnce.map(({ residual }) => residual.at(-1))).toEqual(inTurn.map(({ residual }) => residual.at(-1)));
});
