export { startEmulator } from './emulator.js';
export { type Experiment, experimentConfig, METHODS } from './methods.js';
export { runBootstrap, runCalibration } from './preparation.js';
export { replay } from './replay.js';
export * from './result.js';
export { requireRunnable, runExperiment, settingsIdOf } from './run.js';
