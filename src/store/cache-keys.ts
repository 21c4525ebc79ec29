// The settings that shape each stored result, and no others: one calibration and one bootstrap serve every sky.
import type { Calibration } from '../calibration/index.js';
import type { Config } from '../config/index.js';
import { digest } from '../formats/index.js';
import { ERROR_PATHS, type ErrorPath, mapDigest } from '../sim-backend/index.js';

const UNSEEN_ON_THE_LAMP = ['engine', 'sky', 'science', 'fault', 'vibrations', 'vibrationFile', 'flexurePitches'];

/** Raised whenever the same settings come to give another calibration, bootstrap, tuning or result. */
export const METHOD_VERSION = 3;

/** Names what is kept only to save making it again, so that it does not outlive the method that made it. */
export const cacheKey = (settings: unknown): string => digest([METHOD_VERSION, settings]);

/** Of what the simulator's files hold, so that an edited file makes another bench. */
export function mapsDigest({ simulator }: Config, paths: readonly ErrorPath[] = ERROR_PATHS): string {
  const { pupilFile, influenceFile, vibrationFile, errors } = simulator;
  const files = [pupilFile, influenceFile, paths.includes('telescope') ? vibrationFile : ''];
  return [...files, ...paths.map((path) => errors[`${path}File`])].map(mapDigest).join('');
}

/** The simulated bench as its sensor sees it on the internal source. */
function sensedBench({ simulator }: Config): object {
  const { sensorNm, sensorFile } = simulator.errors;
  const seen = Object.entries(simulator).filter(([key]) => !UNSEEN_ON_THE_LAMP.includes(key));
  return { ...Object.fromEntries(seen), errors: { sensorNm, sensorFile } };
}

export function settingsOfCalibration(config: Config, maps = mapsDigest(config, ['sensor'])): object {
  const { seed, mirror, hardware, calibration } = config;
  // To state a real bench's wavelengths does not make it another bench.
  const { lampWavelengthNm: _, skyBandNm: __, ...unlit } = config.bench;
  const bench = hardware.backend === 'simulator' ? config.bench : unlit;
  return { seed, bench, mirror, hardware, simulator: sensedBench(config), calibration, maps };
}

export function settingsOfBootstrap(config: Config, maps = mapsDigest(config, ['sensor'])): object {
  const { firstStage, bootstrap, twin, policy, objective, reconstructor } = config;
  const kind = reconstructor.kind === 'linear' ? 'linear' : 'learned';
  const training = { firstStage, bootstrap, twin, policy, objective, reconstructor: { ...reconstructor, kind } };
  return { ...settingsOfCalibration(config, maps), ...training };
}

export const agentId = (config: Config, calibration: Calibration): string =>
  cacheKey([settingsOfBootstrap(config), calibration.id]);

export const calibrationMadeWith = ({ calibration }: Config) => ({ method: METHOD_VERSION, calibration });

export function bootstrapMadeWith({ seed, bootstrap, twin, policy, objective, reconstructor }: Config) {
  return { method: METHOD_VERSION, seed, bootstrap, twin, policy, objective, reconstructor };
}

export const calibrationKey = (config: Config): string => cacheKey(settingsOfCalibration(config));
