// Gets a simulated bench its calibration and its first policy: from the store if these settings have made them before.
import { blankBundle, type Calibration } from '../calibration/index.js';
import { type Config, loadConfig, withSettings } from '../config/index.js';
import { hardwareSettings } from '../hal/index.js';
import type { Pretrained } from '../learning/index.js';
import { bootstrap, type Bootstrapped, calibrate, type Operation, wholeCalibration } from '../procedures/index.js';
import {
  agentId,
  bootstrapMadeWith,
  calibrationKey,
  calibrationMadeWith,
  Calibrations,
  Policies,
  type Store,
  storedCalibration,
} from '../store/index.js';
import type { System } from '../system/index.js';
import { SimulatedSystem } from '../system/truth.js';

/** Settings that put the simulator in the place of any bench. */
export const SIMULATED = { hardware: hardwareSettings.parse({}) };

export async function runCalibration(system: System, store: Store, operation: Operation): Promise<Calibration> {
  const blank = blankBundle(system.bench);
  const { bundle, made } = await calibrate(system, blank, wholeCalibration(system, blank), operation);
  const calibrations = new Calibrations(store, system.describedBench);
  const [id, madeWith] = [calibrationKey(system.config), calibrationMadeWith(system.config)];
  await calibrations.save(bundle, { id, label: '', parent: null, made, madeWith });
  return calibrations.load(id);
}

/** The system must be calibrated. */
export async function runBootstrap(system: System, store: Store, operation: Operation): Promise<Bootstrapped> {
  const smaller = smallerBench(system.config);
  return bootstrap(system, operation, smaller && (await ensureBootstrapped(smaller, store, operation)).state);
}

/**
 * Runs `use` on a new system with a calibration. One that has to be measured is measured on a system of its own,
 * so that what follows is the same whether or not the store had it.
 */
export async function onCalibratedSystem<Result>(
  config: Config,
  store: Store,
  operation: Operation,
  use: (system: SimulatedSystem) => Promise<Result>,
): Promise<Result> {
  const calibration = await ensureCalibrated(config, store, operation);
  return onSystem(config, async (system) => {
    await system.useCalibration(calibration);
    return use(system);
  });
}

/** For experiments, which score a policy whatever its grade. */
export async function ensureBootstrapped(config: Config, store: Store, operation: Operation): Promise<Pretrained> {
  const policies = new Policies(store);
  const agent = agentId(config, await ensureCalibrated(config, store, operation));
  const stored = await policies.loadBootstrap(agent);
  if (stored) return stored;
  const fresh = await onCalibratedSystem(config, store, operation, (system) => runBootstrap(system, store, operation));
  await policies.saveBootstrap(agent, fresh, bootstrapMadeWith(config));
  return fresh;
}

export async function ensureCalibrated(config: Config, store: Store, operation: Operation): Promise<Calibration> {
  return (
    (await storedCalibration(config, store)) ?? onSystem(config, (system) => runCalibration(system, store, operation))
  );
}

async function onSystem<Result>(config: Config, use: (system: SimulatedSystem) => Promise<Result>): Promise<Result> {
  const system = new SimulatedSystem(config);
  try {
    return await Promise.race([use(system), system.died.then((error) => Promise.reject(error))]);
  } finally {
    await system.stop();
  }
}

/** The preset's bench, with this one's timing, units, kind of sensor and networks. */
function smallerBench(config: Config): Config | undefined {
  const { seed, bench, mirror, policy, objective, reconstructor } = config;
  const [preset, { kind, signal, modulation, modulationPoints }] = [
    config.bootstrap.startFromPreset,
    config.simulator.sensor,
  ];
  if (!preset) return undefined;
  const sensing = { reconstructor, simulator: { sensor: { kind, signal, modulation, modulationPoints } } };
  const timing = { clock: 'lockstep', frameRateHz: bench.frameRateHz, delayFrames: bench.delayFrames };
  const shared = { seed, bench: timing, mirror: { unitNm: mirror.unitNm }, policy, objective, reconstructor };
  return withSettings(loadConfig({ preset }, sensing), SIMULATED, shared, { bootstrap: { startFromPreset: '' } });
}
