export { describeBench, isSimulated, plannedReconstructor } from './bench-description.js';
export { type ConfigSources, listSettings, loadConfig, nearestKey, nested, withSettings } from './load.js';
export { type Config, configSchema, type KnownConfig } from './schema.js';
export { timingOf } from './timing.js';
