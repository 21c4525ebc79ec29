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
import { decodeCalibration, encodeCalibration } from '../rtc/index.js';
import type { Config } from './config-schema.js';
import { bootstrap } from './procedures/bootstrap.js';
import { calibrate } from './procedures/calibrate.js';
import type { Pretrained } from './procedures/curriculum.js';
import type { Operation } from './procedures/operation.js';
import type { Rig } from './rig.js';
import type { Store } from './store.js';

const digest = (settings: unknown): string =>
  createHash('sha256').update(JSON.stringify(settings)).digest('hex').slice(0, 12);

// An id covers every setting that shapes the result, and no other: one bootstrap serves every sky.
function calibrationId({ seed, bench, mirror, simulator, calibration }: Config): string {
  return digest([seed, bench, mirror, simulator.pupilPixels, simulator.sensor, calibration]);
}

export function agentFolder(config: Config): string {
  const { kind, filters } = config.reconstructor;
  const reconstructor = kind === 'linear' ? kind : filters;
  return `agents/${digest([calibrationId(config), config.bootstrap, config.policy, config.objective, reconstructor])}`;
}

export async function ensureCalibrated(rig: Rig, store: Store, operation: Operation): Promise<void> {
  const id = calibrationId(rig.config);
  const file = `calibrations/${id}.fits`;
  const { camera, mirror } = rig.bench;
  let calibration = await store.read(file, (bytes) =>
    decodeCalibration(bytes, camera, mirror.geometry.actuatorsAcross),
  );
  if (!calibration) {
    calibration = await calibrate(rig, id, operation);
    await store.write(file, encodeCalibration(calibration, camera));
  }
  await rig.useCalibration(calibration);
}

export async function ensureBootstrapped(rig: Rig, store: Store, operation: Operation): Promise<Pretrained> {
  const folder = agentFolder(rig.config);
  const state = await store.read(`${folder}/bootstrap-checkpoint.safetensors`, decodeCheckpoint);
  const warmUp = state && (await store.read(`${folder}/warm-up.safetensors`, decodeWarmUp));
  if (state && warmUp) return { state, warmUp };

  const fresh = await bootstrap(rig, operation);
  await store.write(`${folder}/warm-up.safetensors`, encodeWarmUp(fresh.warmUp));
  await store.write(`${folder}/bootstrap-policy.safetensors`, encodePolicy(policyOf(fresh.state)));
  // Last, because it marks the folder as complete.
  await store.write(`${folder}/bootstrap-checkpoint.safetensors`, encodeCheckpoint(fresh.state));
  return fresh;
}
