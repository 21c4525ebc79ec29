export * from './bench.js';
export { type Entry, Ring, RingReader, type SharedRing } from './ring.js';
export { type BenchSettings, benchSettings, type MirrorSettings, mirrorSettings } from './settings.js';
