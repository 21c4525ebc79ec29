export type { Backend } from './backend.js';
export type { ShadowEvents, ShadowOptions } from './entries/shadow.js';
export { EmptyLoop, surveyHost } from './host.js';
export { LoopHandle } from './loop-handle.js';
export { checkNetwork, frameBudgetUs } from './network-check.js';
export { type Needs, System } from './system.js';
export type { NumericsThread, TrainerThread, TwinThread } from './workers.js';
