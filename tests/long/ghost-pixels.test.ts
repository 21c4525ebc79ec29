// The `ghost-pixels` preset against the emulator, with the tiny bench's sizes in the place of GHOST's.
import { expect, it } from 'vitest';
import { loadConfig } from '../../src/config/index.js';
import { serveBench, UNTRAINED } from '../support/bench.js';
import { emulate, ownMirrorFiles, streamSettings } from '../support/emulator.js';
import { emptyFolder } from '../support/folders.js';
import { TINY } from '../support/pclb.js';

const preset = 'ghost-pixels';
const SMALL = [
  'bench.frameRateHz=300',
  'firstStage.actuatorsAcross=0',
  'simulator.sensor.binning=2',
  'simulator.sky.r0M=0.2',
  'simulator.sky.windMPerS=5',
  'policy.history=4',
  'policy.filters=8',
  'objective.ensemble=1',
  'bootstrap.rounds=1',
  'bootstrap.r0M=[0.15,0.3]',
  'bootstrap.windMPerS=[3,8]',
];

it("finds the pupil images in GHOST's pixels, closes the integrator, and bootstraps a reconstructor that reads them", async () => {
  const folder = emptyFolder();
  const set = [
    ...streamSettings(folder),
    ...ownMirrorFiles(folder),
    ...SMALL,
    'hardware.frameStream=camera',
    'hardware.frameShape=[36,36]',
    'loop.controller=integrator',
    UNTRAINED,
  ];
  await emulate(set, preset);
  const bench = await serveBench(loadConfig({ preset, config: TINY, set }), emptyFolder());
  const strehlUnder = async (name: string): Promise<number | null> => {
    await bench.call('source.select', { name: 'sky' });
    await bench.call('controller.select', { name });
    await bench.call('loop.close');
    const { strehl } = await bench.after(600);
    await bench.call('loop.open');
    return strehl;
  };

  await bench.call('mirror.arm');
  const middles = [8.5, 26.5].map((middle) => expect.closeTo(middle, 0));
  expect(await bench.call('calibration.run')).toMatchObject({
    basis: 'imported',
    delayFrames: expect.closeTo(3, 0),
    pupils: middles.flatMap((y) => middles.map((x) => ({ y, x, diameter: expect.closeTo(16, 0) }))),
  });
  expect(await strehlUnder('integrator')).toBeGreaterThan(0.75);

  await bench.call('bootstrap.run');
  expect(bench.system.policy.current!.reconstructor!.description.inputPlanes).toBe(1 + 4);
  expect(await strehlUnder('policy')).toBeGreaterThan(0.75);
});
