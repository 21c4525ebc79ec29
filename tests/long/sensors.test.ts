// Calibration, the integrator, the learned reconstructor and PCLB, with each sensor, from an empty store.
import { expect, it } from 'vitest';
import type { RunResult } from '../../src/experiments/index.js';
import { emptyFolder } from '../support/folders.js';
import { pclbJson, TINY } from '../support/pclb.js';

it.for([
  'simulator.sensor.signal=slopes simulator.sensor.modulation=2 simulator.sensor.modulationPoints=12',
  'simulator.sensor.kind=zernike simulator.sky.r0M=0.5',
  'simulator.sensor.kind=shack-hartmann',
  'simulator.extraDelayFrames=0.5 simulator.mirrorRotationDeg=1 simulator.spiderWidth=0.005',
  'firstStage.actuatorsAcross=5 firstStage.everyFrames=2',
])('closes the loop with %s', async (settings, { annotate }) => {
  const options = [
    '--config',
    TINY,
    '--data',
    emptyFolder(),
    '--set',
    'simulator.sky.r0M=0.2',
    ...settings.split(' ').flatMap((setting) => ['--set', setting]),
  ];
  const strehl = async (...more: string[]): Promise<number> =>
    (await pclbJson<RunResult>('run', ...options, ...more)).strehl;
  const integrator = ['--controller', 'integrator', '--set', 'integrator.gain=0.5', '--set', 'integrator.leak=0.98'];
  const results = [
    await strehl(...integrator),
    await strehl(...integrator, '--set', 'reconstructor.kind=learned'),
    await strehl(),
  ];
  await annotate(results.map((value) => value.toFixed(3)).join(' '));
  // At 0.2 m the fitting error alone leaves 0.977.
  expect(Math.min(...results)).toBeGreaterThan(0.9);
  expect(results[2]).toBeGreaterThan(results[0]);
});
