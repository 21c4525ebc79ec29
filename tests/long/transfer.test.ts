// A whole day on a bench whose lamp is unlike its sky.
import { expect, it } from 'vitest';
import type { Config } from '../../src/config/index.js';
import { experimentConfig, runExperiment } from '../../src/experiments/index.js';
import { policyOf } from '../../src/learning/index.js';
import { learnOnline, OnlineAgent } from '../../src/procedures/index.js';
import { Store } from '../../src/store/index.js';
import { serveBench, WAITING } from '../support/bench.js';
import { emulate, streamSettings } from '../support/emulator.js';
import { emptyFolder } from '../support/folders.js';
import { TINY } from '../support/pclb.js';
import { episodesOf, preparedSystem, tinyConfig, unwatched } from '../support/tiny.js';
import { asSetting, FITTED_PUPILS, UNMATCHED } from '../support/unmatched.js';

it('keeps nearly the Strehl ratio of an ideal sensor with a twin, and less without', { timeout: 300_000 }, async () => {
  const store = new Store(emptyFolder());
  async function strehl(controller: 'pclb' | 'ideal', ...more: string[]): Promise<number> {
    const sky = ['simulator.sky.r0M=0.07', 'simulator.flexurePitches=[0.1,0.1]', 'experiment.episodes=16'];
    const config = experimentConfig(controller, { config: TINY, set: [...UNMATCHED, ...sky, ...more] });
    return (await runExperiment({ controller, config }, store, unwatched)).strehl;
  }
  const [ideal, onTwin, onLamp] = [await strehl('ideal'), await strehl('pclb'), await strehl('pclb', 'twin.use=never')];
  expect(onTwin).toBeGreaterThan(ideal - 0.04);
  expect(onLamp).toBeGreaterThan(ideal - 0.2);
  expect(onTwin).toBeGreaterThan(onLamp + 0.02);
});

it.each(['pixels', 'slopes'])(
  'finds the pupil images behind streams for %s, keeps them over a restart, and refuses wrong ones',
  async (signal) => {
    const streams = [
      ...UNMATCHED,
      ...streamSettings(),
      'bench.frameRateHz=500',
      'guard.staleMs=5000',
      'simulator.sky.r0M=0.3',
    ];
    await emulate(streams);
    const settings = (...more: string[]): Config =>
      tinyConfig(
        ...streams,
        'hardware.frameShape=[32,34]',
        `hardware.signal=${signal}`,
        'loop.controller=integrator',
        ...more,
      );

    const first = await serveBench(settings(), emptyFolder());
    await first.call('mirror.arm');
    const { id, pupils } = await first.call('calibration.run');
    expect(pupils).toEqual(
      FITTED_PUPILS.map(({ y, x }) => ({
        y: expect.closeTo(y, 0.5),
        x: expect.closeTo(x, 0.5),
        diameter: expect.closeTo(11.4, 0),
      })),
    );
    await first.stop();

    const again = await serveBench(settings(), first.data);
    await again.call('mirror.arm');
    await again.call('source.select', { name: 'sky' });
    await again.call('loop.close');
    expect(await again.after(1200)).toMatchObject({
      calibration: id,
      loop: 'closed',
      strehl: expect.toSatisfy((strehl) => strehl > 0.8),
    });
    await again.stop();

    const moved = asSetting(FITTED_PUPILS.map((pupil) => ({ ...pupil, x: pupil.x + 2 })));
    const typed = await serveBench(settings(`hardware.pupils=${moved}`), emptyFolder());
    await typed.call('mirror.arm');
    await expect(typed.call('calibration.run')).rejects.toThrow('hardware.pupils are not where the light is');
    expect((await typed.call('status')).calibration).toBeNull();
  },
);

it('says so if the model does not fit, and bootstraps on the lamp a policy that beats the integrator', async () => {
  const modulated = ['simulator.sensor.modulation=2', 'simulator.sensor.modulationPoints=12', 'twin.use=always'];
  const bench = await serveBench([WAITING, ...modulated], emptyFolder());
  const entry = await bench.call('calibration.run');
  expect(entry).toMatchObject({ optics: null, twinProblem: expect.stringContaining('does not fit') });
  expect(entry.registration).toMatchObject({ isFlipped: false, turnDeg: expect.closeTo(0, -0.5) });
  await expect(bench.download('calibrations', entry.id, 'toml')).rejects.toThrow('has no twin');
  expect((await bench.call('bootstrap.run')).bootstrap).toMatchObject({
    lampOnlyBecause: entry.twinProblem,
    problem: null,
    trailsIntegrator: false,
  });
});

it('follows flexure on the sky, and leaves the reconstructor alone without any', async () => {
  const { system, pretrained } = await preparedSystem('simulator.sky.r0M=0.1', 'twin.use=never');
  await system.policy.use(policyOf(pretrained.state));
  await system.loop.close({ name: 'policy' });
  async function* episodes(): AsyncGenerator {
    yield* episodesOf(system, 6, 500);
    expect(system.policy.current!.reconstructor).toEqual(pretrained.state.reconstructor);
    await system.simulator.changeConditions({ flexurePitches: [0.3, -0.2] });
    yield* episodesOf(system, 16, 500);
  }
  await learnOnline(system, new OnlineAgent(system, pretrained), episodes());
  expect(system.policy.current!.reconstructor!.description.flexurePitches).toEqual([
    expect.closeTo(0.3, 0.7),
    expect.closeTo(-0.2, 0.7),
  ]);
});
