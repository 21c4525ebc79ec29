// What the package exports: the client, and the types that a backend needs.
export type { BackendModule, BenchDescription, Devices, Frame } from './hal/index.js';
export * from './protocol/index.js';
