export { startEmulator } from './emulator.js';
export { METHODS } from './methods.js';
export { runBootstrap, runCalibration } from './preparation.js';
export { replay } from './replay.js';
export * from './result.js';
export { type Experiment, experimentConfig, runExperiment, settingsIdOf } from './run.js';
