// The tiny bench in the test's own process.
import { onTestFinished } from 'vitest';
import { Random } from '../../src/compute/index.js';
import { type Config, loadConfig } from '../../src/config/index.js';
import { bindingOf } from '../../src/controllers/index.js';
import {
  type AgentState,
  objectiveSettings,
  type Pretrained,
  type Task,
  untrainedAgent,
} from '../../src/learning/index.js';
import { karhunenLoeveBasis } from '../../src/optics/index.js';
import type { Operation } from '../../src/procedures/index.js';
import type { RecordSpan } from '../../src/rtc/index.js';
import { describeSimulatedBench } from '../../src/sim-backend/index.js';
import { agentId, Policies, Store, storedCalibration } from '../../src/store/index.js';
import { SimulatedSystem } from '../../src/system/truth.js';
import { preparedStore } from './folders.js';
import { TINY } from './pclb.js';

export const tinyConfig = (...set: string[]): Config =>
  loadConfig({ config: TINY, set: ['bench.clock=lockstep', ...set] });

export const bench = describeSimulatedBench(tinyConfig());
export const CELLS = bench.mirror.geometry.actuatorMap.length;
export const basis = karhunenLoeveBasis(bench.mirror.geometry, 44);
export const task: Task = { basis, unitNm: 1000, settings: objectiveSettings.parse({ batch: 3, horizon: 3 }) };
export const unwatched: Operation = { signal: new AbortController().signal, report: () => undefined };

export function smallAgent(): AgentState {
  const scales = { observationScale: 0.2, actionScale: 0.5 };
  const description = {
    history: 3,
    filters: 4,
    leak: 0.99,
    actionLimit: 0.5,
    ...scales,
    binding: bindingOf(bench),
    calibration: 'c',
  };
  return untrainedAgent(description, task.settings.ensemble, new Random(1));
}

export function startSystem(config = tinyConfig()): SimulatedSystem {
  const system = new SimulatedSystem(config);
  onTestFinished(() => system.stop());
  return system;
}

/** Calibrated, on the sky, with the loop open. */
export async function preparedSystem(...set: string[]): Promise<{ system: SimulatedSystem; pretrained: Pretrained }> {
  const store = new Store(preparedStore());
  const system = startSystem(tinyConfig(...set));
  await system.useCalibration((await storedCalibration(tinyConfig(), store))!);
  await system.light.select('sky');
  return { system, pretrained: (await new Policies(store).loadBootstrap(agentId(tinyConfig(), system.calibration!)))! };
}

export async function strehlOver(system: SimulatedSystem, frames: number): Promise<number> {
  await system.loop.call.passFrames(frames);
  return system.science.strehl(system.loop.frame - frames + 1, system.loop.frame)!;
}

/** As `learnOnline` takes them. */
export async function* episodesOf(system: SimulatedSystem, count: number, frames: number): AsyncGenerator<RecordSpan> {
  for (let episode = 0; episode < count; episode++) yield await system.loop.call.passFrames(frames);
}
