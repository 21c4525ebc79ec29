export { Client, type ClientOptions } from './client.js';
export * from './methods.js';
export * from './wire.js';
