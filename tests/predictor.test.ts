// The linear predictor against the simulator's truth.
import { expect, it } from 'vitest';
import { type Choice, choiceFrom } from '../src/controllers/index.js';
import type { Verdict } from '../src/rtc/index.js';
import { largest } from './support/bench.js';
import { preparedSystem, strehlOver } from './support/tiny.js';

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
  const { system, verdicts, strehl } = await learned('simulator.sensor.readNoiseElectrons=1');
  const { loop, simulator } = system;
  await simulator.changeConditions({ fault: 'no-light' });
  await loop.call.passFrames(3);
  await simulator.changeConditions({ fault: 'none' });
  await loop.call.passFrames(30);
  expect(await strehlOver(system, 100)).toBeGreaterThan(0.98 * strehl);
  expect(verdicts).toEqual([]);

  const { sky } = system.config.simulator;
  await simulator.changeConditions({ sky: { ...sky, r0M: 0.02, windMPerS: 80 } });
  const { first, count } = await loop.call.passFrames(100);
  const steps = Array.from({ length: count }, (_, offset) => largest(loop.telemetry.copy(first + offset, 'action')!));
  await simulator.changeConditions({ sky });
  await loop.call.passFrames(1000);
  expect(verdicts[0].kind).toBe('lostLock');
  expect(Math.max(...steps)).toBeLessThan(0.401);
  expect(await strehlOver(system, 400)).toBeGreaterThan(0.98 * strehl);
});

it('seeks lock for an integrator only where that is asked for', async () => {
  const { system } = await preparedSystem('simulator.sky.r0M=0.2', 'guard.saturatedShare=1');
  const { loop, simulator, config } = system;
  let lost = 0;
  loop.on('verdict', () => lost++);
  const counts = [];
  for (const seeksLock of [undefined, true] as const) {
    await simulator.changeConditions({ sky: config.simulator.sky });
    await loop.close({ ...choiceFrom(config, 'integrator', 'linear'), seeksLock });
    await loop.call.passFrames(200);
    await simulator.changeConditions({ sky: { ...config.simulator.sky, r0M: 0.02, windMPerS: 80 } });
    await loop.call.passFrames(60);
    counts.push(lost);
    await loop.open();
  }
  expect(counts).toEqual([0, 1]);
});
