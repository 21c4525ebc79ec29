// The linear predictor against the simulator's truth.
import { expect, it } from 'vitest';
import { mean } from '../src/compute/index.js';
import { type Choice, choiceFrom } from '../src/controllers/index.js';
import { runCalibration } from '../src/experiments/index.js';
import { commandOf } from '../src/optics/index.js';
import type { Verdict } from '../src/rtc/index.js';
import { Store } from '../src/store/index.js';
import { largest } from './support/bench.js';
import { emptyFolder } from './support/folders.js';
import { preparedSystem, startSystem, strehlOver, tinyConfig, unwatched } from './support/tiny.js';

const lossOf = (strehl: number): number => -Math.log(strehl);

async function learned(...set: string[]) {
  const { system } = await preparedSystem('simulator.sky.r0M=0.12', ...set);
  const choice = choiceFrom(system.config, 'predictor', 'linear');
  const verdicts: Verdict[] = [];
  system.loop.on('verdict', (verdict) => verdicts.push(verdict));
  await system.loop.close(choice);
  await system.loop.call.passFrames(800);
  return { system, choice, verdicts, strehl: await strehlOver(system, 400) };
}

it('takes out a vibration that an integrator leaves, keeps that through its turns, and forgets it when opened', async () => {
  const { system, choice, strehl } = await learned('simulator.vibrations=[{frequencyHz=70,rmsNm=100,widthHz=1}]');
  const after = async (next: Choice): Promise<number> => {
    await system.loop.adjust({ choice: next });
    await system.loop.call.passFrames(20);
    return strehlOver(system, 60);
  };
  const integrator = { gain: 0.7, leak: 0.99, modeShare: 1, modalGains: [] };
  expect(lossOf(await after({ name: 'integrator', settings: integrator }))).toBeGreaterThan(1.5 * lossOf(strehl));
  expect(lossOf(await after(choice))).toBeLessThan(1.2 * lossOf(strehl));
  await system.loop.open();
  await system.loop.close(choice);
  expect(lossOf(await after(choice))).toBeGreaterThan(1.5 * lossOf(strehl));
});

it('takes nothing from dark frames, and seeks lock again after a gust', async () => {
  const { system, choice, verdicts, strehl } = await learned('simulator.sensor.readNoiseElectrons=1');
  const { loop, simulator } = system;
  await simulator.changeConditions({ fault: 'no-light' });
  await loop.call.passFrames(3);
  await simulator.changeConditions({ fault: 'none' });
  // It then starts from the loop's history.
  await loop.adjust({ choice });
  await loop.call.passFrames(30);
  expect(await strehlOver(system, 100)).toBeGreaterThan(0.98 * strehl);
  expect(verdicts).toEqual([]);

  const { sky } = system.config.simulator;
  await simulator.changeConditions({ sky: { ...sky, r0M: 0.02, windMPerS: 80 } });
  const { first, count } = await loop.call.passFrames(100);
  const steps = Array.from({ length: count }, (_, offset) => largest(loop.telemetry.copy(first + offset, 'action')!));
  await simulator.changeConditions({ sky });
  await loop.call.passFrames(1000);
  expect(verdicts[0]).toMatchObject({ kind: 'lostLock', isPolicy: false });
  expect(Math.max(...steps)).toBeLessThan(0.401);
  expect(await strehlOver(system, 400)).toBeGreaterThan(0.98 * strehl);
});

it('seeks lock for an integrator only where that is asked for, and as promptly after each closing', async () => {
  const { system } = await preparedSystem('simulator.sky.r0M=0.2', 'guard.saturatedShare=1');
  const { loop, simulator, config } = system;
  const repeats: number[] = [];
  loop.on('verdict', (verdict) => verdict.kind === 'lostLock' && repeats.push(verdict.repeats));
  for (const seeksLock of [undefined, true, true] as const) {
    await simulator.changeConditions({ sky: config.simulator.sky });
    await loop.close({ ...choiceFrom(config, 'integrator', 'linear'), seeksLock });
    await loop.call.passFrames(200);
    await simulator.changeConditions({ sky: { ...config.simulator.sky, r0M: 0.02, windMPerS: 80 } });
    await loop.call.passFrames(60);
    await loop.open();
  }
  expect(repeats).toEqual([0, 0]);
});

it('holds a sensor offset without overshooting it', async () => {
  const { system } = await learned('simulator.sky.r0M=0.3');
  const { loop, calibration } = system;
  const coefficients = new Float32Array(calibration!.basis.count).with(3, 0.04);
  const shape = commandOf(calibration!.basis, coefficients);
  await loop.adjust({ setpoint: { coefficients, observation: shape, shape } });
  const last = (await loop.call.passFrames(1000)).first + 999;
  const errors = Array.from({ length: 400 }, (_, ago) => loop.telemetry.copy(last - ago, 'coefficients')![3]);
  expect(Math.abs(mean(errors))).toBeLessThan(0.04 * 0.04);
});

it('starts with a gain that a long delay allows', async () => {
  const system = startSystem(tinyConfig('bench.delayFrames=6', 'simulator.sky.r0M=0.2'));
  await system.useCalibration(await runCalibration(system, new Store(emptyFolder()), unwatched));
  await system.light.select('sky');
  await system.loop.close(choiceFrom(system.config, 'predictor', 'linear'));
  await system.loop.call.passFrames(600);
  expect(await strehlOver(system, 300)).toBeGreaterThan(0.85);
});
