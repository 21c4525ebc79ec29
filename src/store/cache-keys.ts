// The settings that shape each stored result, and no others: one calibration and one bootstrap serve every sky.
import type { Calibration } from '../calibration/index.js';
import type { Config } from '../config/index.js';
import { digest } from '../formats/index.js';
import { ERROR_PATHS, type ErrorPath, mapDigest } from '../sim-backend/index.js';
import { mirrorIdOf, sensedBench } from './identity.js';

/** Raised whenever the same settings come to give another calibration, bootstrap, tuning or result. */
export const METHOD_VERSION = 5;

/** Names what is kept only to save making it again, so that it does not outlive the method that made it. */
export const cacheKey = (settings: unknown): string => digest([METHOD_VERSION, settings]);

/** Of what the simulator's files hold, so that an edited file makes another bench. */
export function mapsDigest({ simulator }: Config, paths: readonly ErrorPath[] = ERROR_PATHS): string {
  const { pupilFile, influenceFile, vibrationFile, errors } = simulator;
  const files = [pupilFile, influenceFile, paths.includes('telescope') ? vibrationFile : ''];
  return [...files, ...paths.map((path) => errors[`${path}File`])].map(mapDigest).join('');
}

export function settingsOfCalibration(config: Config): object {
  const maps = mapsDigest(config, ['sensor']);
  const { seed, mirror, hardware, calibration } = config;
  // To state a real bench's wavelengths does not make it another bench.
  const { lampWavelengthNm: _, skyBandNm: __, ...unlit } = config.bench;
  const bench = hardware.backend === 'simulator' ? config.bench : unlit;
  return { seed, bench, mirror, hardware, simulator: sensedBench(config), calibration, maps };
}

export function settingsOfBootstrap(config: Config): object {
  const { firstStage, bootstrap, twin, policy, objective, reconstructor } = config;
  const kind = reconstructor.kind === 'linear' ? 'linear' : 'learned';
  const training = { firstStage, bootstrap, twin, policy, objective, reconstructor: { ...reconstructor, kind } };
  return { ...settingsOfCalibration(config), ...training };
}

export const agentId = (config: Config, calibration: Calibration): string =>
  cacheKey([settingsOfBootstrap(config), calibration.id]);

/** A file's own wiring tells any other two benches apart. */
export function calibrationMadeWith(config: Config) {
  const mirror = config.hardware.backend === 'module' ? { mirror: mirrorIdOf(config) } : {};
  return { method: METHOD_VERSION, calibration: config.calibration, ...mirror };
}

export function bootstrapMadeWith({ seed, bootstrap, twin, policy, objective, reconstructor }: Config) {
  return { method: METHOD_VERSION, seed, bootstrap, twin, policy, objective, reconstructor };
}

export const calibrationKey = (config: Config): string => cacheKey(settingsOfCalibration(config));
