// The tiny bench in the test's own process.
import { onTestFinished } from 'vitest';
import { Random } from '../../src/compute/index.js';
import { type AgentState, objectiveSettings, type Task, untrainedAgent } from '../../src/learning/index.js';
import { karhunenLoeveBasis } from '../../src/optics/index.js';
import { bindingOf } from '../../src/rtc/index.js';
import { type Config, loadConfig, type Operation, Store } from '../../src/runtime/index.js';
import { storedCalibration } from '../../src/runtime/preparation.js';
import { agentId } from '../../src/runtime/recipes.js';
import type { Pretrained } from '../../src/runtime/procedures/curriculum.js';
import { Rig } from '../../src/runtime/rig.js';
import { Policies } from '../../src/runtime/store/policies.js';
import { describeSimulatedBench } from '../../src/sim-backend/index.js';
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

export function startRig(config = tinyConfig()): Rig {
  const rig = new Rig(config);
  onTestFinished(() => rig.stop());
  return rig;
}

/** Calibrated, on the sky, with the loop open. */
export async function preparedRig(...set: string[]): Promise<{ rig: Rig; pretrained: Pretrained }> {
  const store = new Store(preparedStore());
  const rig = startRig(tinyConfig(...set));
  await rig.useCalibration((await storedCalibration(tinyConfig(), store))!);
  await rig.selectSource('sky');
  return { rig, pretrained: (await new Policies(store).loadBootstrap(agentId(tinyConfig(), rig.calibration!)))! };
}

export async function strehlOver(rig: Rig, frames: number): Promise<number> {
  await rig.passFrames(frames);
  return rig.backend.science.strehl(rig.frame - frames + 1, rig.frame)!;
}
