export { type ConfigSources, listSettings, loadConfig, withSettings } from './config.js';
export type { Config } from './config-schema.js';
export { InputError, reasonOf, Refusal } from './errors.js';
export * from './experiments/result.js';
export { type Experiment, experimentConfig, runExperiment, settingsIdOf } from './experiments/run.js';
export type { Operation } from './procedures/operation.js';
export { Service } from './service.js';
export { readDecoded, Store } from './store.js';
