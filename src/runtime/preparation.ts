// Gets a rig its calibration and its first policy: from the store if these settings have made them before.
import { createHash } from 'node:crypto';
import {
  decodeCheckpoint,
  decodeWarmUp,
  encodeCheckpoint,
  encodePolicy,
  encodeWarmUp,
  policyOf,
} from '../learning/index.js';
import { type Calibration, decodeCalibration, encodeCalibration } from '../rtc/index.js';
import { describeSimulatedBench } from '../sim-backend/index.js';
import { loadConfig, withSettings } from './config.js';
import type { Config } from './config-schema.js';
import { bootstrap } from './procedures/bootstrap.js';
import { calibrate } from './procedures/calibrate.js';
import type { Pretrained } from './procedures/curriculum.js';
import type { Operation } from './procedures/operation.js';
import { Rig } from './rig.js';
import type { Store } from './store.js';

export const digest = (settings: unknown): string =>
  createHash('sha256').update(JSON.stringify(settings)).digest('hex').slice(0, 12);

// An id covers every setting that shapes the result, and no other: one bootstrap serves every sky.
function calibrationId({ seed, bench, mirror, simulator, calibration }: Config): string {
  return digest([
    seed,
    bench,
    mirror,
    simulator.pupilPixels,
    simulator.mirrorShiftPitches,
    simulator.sensor,
    calibration,
  ]);
}

export function agentFolder(config: Config): string {
  const { kind, filters } = config.reconstructor;
  const reconstructor = kind === 'linear' ? kind : filters;
  return `agents/${digest([calibrationId(config), config.bootstrap, config.policy, config.objective, reconstructor])}`;
}

const calibrationFile = (config: Config): string => `calibrations/${calibrationId(config)}.fits`;

export function storedCalibration(config: Config, store: Store): Promise<Calibration | undefined> {
  const { camera } = describeSimulatedBench(config);
  return store.read(calibrationFile(config), (bytes) =>
    decodeCalibration(bytes, camera, config.mirror.actuatorsAcross),
  );
}

export async function runCalibration(rig: Rig, store: Store, operation: Operation): Promise<Calibration> {
  const calibration = await calibrate(rig, calibrationId(rig.config), operation);
  await store.write(calibrationFile(rig.config), encodeCalibration(calibration, rig.bench.camera));
  return calibration;
}

export async function storedBootstrap(config: Config, store: Store): Promise<Pretrained | undefined> {
  const folder = agentFolder(config);
  const state = await store.read(`${folder}/bootstrap-checkpoint.safetensors`, decodeCheckpoint);
  const warmUp = state && (await store.read(`${folder}/warm-up.safetensors`, decodeWarmUp));
  return warmUp && { state, warmUp };
}

/** The rig must be calibrated. */
export async function runBootstrap(rig: Rig, store: Store, operation: Operation): Promise<Pretrained> {
  const smaller = smallerBench(rig.config);
  const startFrom = smaller && (await ensureBootstrapped(smaller, store, operation)).state;
  const fresh = await bootstrap(rig, operation, startFrom);
  const folder = agentFolder(rig.config);
  await store.write(`${folder}/warm-up.safetensors`, encodeWarmUp(fresh.warmUp));
  await store.write(`${folder}/bootstrap-policy.safetensors`, encodePolicy(policyOf(fresh.state)));
  // Last, because it marks the folder as complete.
  await store.write(`${folder}/bootstrap-checkpoint.safetensors`, encodeCheckpoint(fresh.state));
  return fresh;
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
  const calibration =
    (await storedCalibration(config, store)) ?? (await onRig(config, (rig) => runCalibration(rig, store, operation)));
  return onRig(config, async (rig) => {
    await rig.useCalibration(calibration);
    return use(rig);
  });
}

export async function ensureBootstrapped(config: Config, store: Store, operation: Operation): Promise<Pretrained> {
  return (
    (await storedBootstrap(config, store)) ??
    onCalibratedRig(config, store, operation, (rig) => runBootstrap(rig, store, operation))
  );
}

async function onRig<Result>(config: Config, use: (rig: Rig) => Promise<Result>): Promise<Result> {
  const rig = new Rig(config);
  try {
    return await Promise.race([use(rig), rig.died.then((error) => Promise.reject(error))]);
  } finally {
    await rig.stop();
  }
}

/** The preset's bench, with this one's timing, units and networks. */
function smallerBench({
  seed,
  bench,
  mirror,
  bootstrap: { startFromPreset },
  policy,
  objective,
  reconstructor,
}: Config): Config | undefined {
  if (!startFromPreset) return undefined;
  const timing = { clock: 'lockstep', frameRateHz: bench.frameRateHz, delayFrames: bench.delayFrames };
  const shared = { seed, bench: timing, mirror: { unitNm: mirror.unitNm }, policy, objective, reconstructor };
  return withSettings(loadConfig({ preset: startFromPreset }, { reconstructor }), shared, {
    bootstrap: { startFromPreset: '' },
  });
}
