// Gets a simulated bench its calibration and its first policy: from the store if these settings have made them before.

import { hardwareSettings } from '../hal/index.js';
import { type Calibration, decodeBundle } from '../rtc/index.js';
import { describeBench } from './bench-description.js';
import { blankBundle } from './bundle.js';
import { loadConfig, withSettings } from './config.js';
import type { Config } from './config-schema.js';
import { bootstrap, type Bootstrapped } from './procedures/bootstrap.js';
import { calibrate, wholeCalibration } from './procedures/calibrate.js';
import type { Pretrained } from './procedures/curriculum.js';
import type { Operation } from './procedures/operation.js';
import { agentId, bootstrapMadeWith, cacheKey, calibrationMadeWith, calibrationRecipe } from './recipes.js';
import { Rig } from './rig.js';
import { Calibrations, wholeOrRefused } from './store/calibrations.js';
import { Policies } from './store/policies.js';
import type { Store } from './store/store.js';

/** Settings that put the simulator in the place of any bench. */
export const SIMULATED = { hardware: hardwareSettings.parse({}) };

export async function storedCalibration(config: Config, store: Store): Promise<Calibration | undefined> {
  const [id, bench] = [cacheKey(calibrationRecipe(config)), describeBench(config)];
  const calibrations = new Calibrations(store, bench);
  const bundle =
    (await calibrations.find(id)) && (await store.read(calibrations.nameOf(id), (bytes) => decodeBundle(bytes, bench)));
  return bundle && wholeOrRefused(id, bundle, bench);
}

export async function runCalibration(rig: Rig, store: Store, operation: Operation): Promise<Calibration> {
  const blank = blankBundle(rig.bench);
  const { bundle, made } = await calibrate(rig, blank, wholeCalibration(rig, blank), operation);
  const calibrations = new Calibrations(store, rig.backend.description);
  const { id } = await calibrations.save(bundle, {
    id: cacheKey(calibrationRecipe(rig.config)),
    label: '',
    parent: null,
    made,
    madeWith: calibrationMadeWith(rig.config),
  });
  return calibrations.load(id);
}

/** The rig must be calibrated. */
export async function runBootstrap(rig: Rig, store: Store, operation: Operation): Promise<Bootstrapped> {
  const smaller = smallerBench(rig.config);
  return bootstrap(rig, operation, smaller && (await ensureBootstrapped(smaller, store, operation)).state);
}

/**
 * Runs `use` on a new rig with a calibration. One that has to be measured is measured on a rig of its own,
 * so that what follows is the same whether or not the store had it.
 */
export async function onCalibratedRig<Result>(
  config: Config,
  store: Store,
  operation: Operation,
  use: (rig: Rig) => Promise<Result>,
): Promise<Result> {
  const calibration = await ensureCalibrated(config, store, operation);
  return onRig(config, async (rig) => {
    await rig.useCalibration(calibration);
    return use(rig);
  });
}

/** For experiments, which score a policy whatever its grade. */
export async function ensureBootstrapped(config: Config, store: Store, operation: Operation): Promise<Pretrained> {
  const policies = new Policies(store);
  const agent = agentId(config, await ensureCalibrated(config, store, operation));
  const stored = await policies.loadBootstrap(agent);
  if (stored) return stored;
  const fresh = await onCalibratedRig(config, store, operation, (rig) => runBootstrap(rig, store, operation));
  await policies.saveBootstrap(agent, fresh, bootstrapMadeWith(config));
  return fresh;
}

export async function ensureCalibrated(config: Config, store: Store, operation: Operation): Promise<Calibration> {
  return (await storedCalibration(config, store)) ?? onRig(config, (rig) => runCalibration(rig, store, operation));
}

async function onRig<Result>(config: Config, use: (rig: Rig) => Promise<Result>): Promise<Result> {
  const rig = new Rig(config);
  try {
    return await Promise.race([use(rig), rig.died.then((error) => Promise.reject(error))]);
  } finally {
    await rig.stop();
  }
}

/** The preset's bench, with this one's timing, units, kind of sensor and networks. */
function smallerBench({
  seed,
  bench,
  mirror,
  simulator: {
    sensor: { kind, signal, modulation, modulationPoints },
  },
  bootstrap: { startFromPreset },
  policy,
  objective,
  reconstructor,
}: Config): Config | undefined {
  if (!startFromPreset) return undefined;
  const timing = { clock: 'lockstep', frameRateHz: bench.frameRateHz, delayFrames: bench.delayFrames };
  const shared = { seed, bench: timing, mirror: { unitNm: mirror.unitNm }, policy, objective, reconstructor };
  return withSettings(
    loadConfig(
      { preset: startFromPreset },
      { reconstructor, simulator: { sensor: { kind, signal, modulation, modulationPoints } } },
    ),
    SIMULATED,
    shared,
    {
      bootstrap: { startFromPreset: '' },
    },
  );
}
