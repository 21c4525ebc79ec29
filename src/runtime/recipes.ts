// The settings that shape each stored result, and no others: one calibration and one bootstrap serve every sky.
import type { Calibration } from '../rtc/index.js';
import { ERROR_PATHS, type ErrorPath, mapDigest } from '../sim-backend/index.js';
import type { Config } from './config-schema.js';
import { digest } from './digest.js';

const UNSEEN_ON_THE_LAMP = ['engine', 'sky', 'science', 'fault', 'vibrations'];

/** Of what the simulator's files hold, so that an edited file makes another bench. */
export function mapsDigest({ simulator }: Config, paths: readonly ErrorPath[] = ERROR_PATHS): string {
  return [simulator.pupilFile, ...paths.map((path) => simulator.errors[`${path}File`])].map(mapDigest).join('');
}

/** The simulated bench as its sensor sees it on the internal source. */
function sensedBench({ simulator }: Config): object {
  const { sensorNm, sensorFile } = simulator.errors;
  const seen = Object.entries(simulator).filter(([key]) => !UNSEEN_ON_THE_LAMP.includes(key));
  return { ...Object.fromEntries(seen), errors: { sensorNm, sensorFile } };
}

export function calibrationRecipe(config: Config, maps = mapsDigest(config, ['sensor'])): object {
  const { seed, bench, mirror, hardware, calibration } = config;
  return { seed, bench, mirror, hardware, simulator: sensedBench(config), calibration, maps };
}

export function bootstrapRecipe(config: Config, maps = mapsDigest(config, ['sensor'])): object {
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
