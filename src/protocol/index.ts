export { Client, type ClientOptions } from './client.js';
export * from './files.js';
export * from './methods.js';
export * as models from './models.js';
export type * from './models.js';
export { parametersOf, usageOf } from './usage.js';
export * from './wire.js';
