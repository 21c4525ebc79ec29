// What an experiment can control the bench with, and the settings that each implies.
import { type Config, type ConfigSources, loadConfig, withSettings } from '../config/index.js';
import { requireSelectable, SELECTABLE } from '../controllers/index.js';
import type { Policy } from '../learning/index.js';
import { SIMULATED } from './preparation.js';

/** The ways to a policy, and every other controller of the registry. */
export const METHODS = [...SELECTABLE.filter((name) => name !== 'policy'), 'po4ao', 'pclb-linear', 'pclb', 'ideal'];

export const isLearning = (method: string): boolean => ['po4ao', 'pclb-linear', 'pclb'].includes(method);

export interface Experiment {
  controller: string;
  config: Config;
  /** Scored as it is, in place of the bootstrap and the learning. */
  policy?: Policy;
}

const LINEAR = { reconstructor: { kind: 'linear' } };
// A controller that diverges is a result, not a reason to end the run.
const SCORED_WHATEVER_HAPPENS = { guard: { saturatedShare: 1 } };
// The integrator, reading the true residual.
const IDEAL = { simulator: { sensor: { kind: 'ideal' } } };

export function experimentConfig(controller: string, sources: ConfigSources): Config {
  requireSelectable(controller, METHODS);
  const implied = controller === 'po4ao' || controller === 'pclb-linear' ? LINEAR : {};
  // A real bench runs in real time, and an experiment on its settings in lockstep.
  const set = [...(sources.set ?? []), 'hardware.backend=simulator', 'bench.clock=lockstep'];
  // The paper's methods have no supervision. A server keeps it whatever the method.
  const supervision = {
    enabled: !isLearning(controller) || loadConfig({ ...sources, set }, implied).reconstructor.kind !== 'linear',
  };
  const config = loadConfig({ ...sources, set }, { ...implied, ...SCORED_WHATEVER_HAPPENS, supervision });
  const forced = { 'pclb-linear': LINEAR, ideal: IDEAL }[controller] ?? {};
  return withSettings(config, forced, SIMULATED);
}
