// The settings that shape each stored result, and no others: one calibration and one bootstrap serve every sky.
import { createHash } from 'node:crypto';
import type { Calibration } from '../rtc/index.js';
import { ERROR_PATHS, staticError, telescopePupil } from '../sim-backend/index.js';
import type { Config } from './config-schema.js';
import { digest } from './digest.js';
import { InputError, reasonOf } from './errors.js';

export const MAP_FILES = ['simulator.pupilFile', ...ERROR_PATHS.map((path) => `simulator.errors.${path}File`)];

const UNSEEN_ON_THE_LAMP = ['engine', 'sky', 'science', 'fault', 'vibrations'];

const known = new Map<string, string>();

/** Of what the simulator's files held when they were first read, so that an edited file is another bench. */
export function mapsDigest(config: Config): string {
  const { simulator } = config;
  const files = [simulator.pupilFile, ...ERROR_PATHS.map((path) => simulator.errors[`${path}File`])];
  if (!files.some(Boolean)) return '';
  const key = JSON.stringify([files, simulator.pupilPixels]);
  try {
    if (!known.has(key)) {
      const pupil = telescopePupil(config);
      const maps = [pupil.transmission, ...ERROR_PATHS.flatMap((path) => staticError(simulator, path, pupil) ?? [])];
      known.set(key, maps.reduce((hash, map) => hash.update(map), createHash('sha256')).digest('hex'));
    }
    return known.get(key)!;
  } catch (error) {
    throw new InputError(`${(error as Error).message}: ${reasonOf((error as Error).cause)}`);
  }
}

/** The simulated bench as its sensor sees it on the internal source. */
function sensedBench({ simulator }: Config): object {
  const { sensorNm, sensorFile } = simulator.errors;
  const seen = Object.entries(simulator).filter(([key]) => !UNSEEN_ON_THE_LAMP.includes(key));
  return { ...Object.fromEntries(seen), errors: { sensorNm, sensorFile } };
}

export function calibrationRecipe(config: Config, maps = mapsDigest(config)): object {
  const { seed, bench, mirror, hardware, calibration } = config;
  return { seed, bench, mirror, hardware, simulator: sensedBench(config), calibration, maps };
}

export function bootstrapRecipe(config: Config, maps = mapsDigest(config)): object {
  const { firstStage, bootstrap, policy, objective, reconstructor } = config;
  const kind = reconstructor.kind === 'linear' ? 'linear' : 'learned';
  return {
    ...calibrationRecipe(config, maps),
    firstStage,
    bootstrap,
    policy,
    objective,
    reconstructor: { ...reconstructor, kind },
  };
}

export const agentId = (config: Config, calibration: Calibration): string =>
  digest([bootstrapRecipe(config), calibration.id]);
