// What the package exports: the client, and the types that a backend needs.
export type {
  BackendModule,
  Bench,
  BenchDescription,
  CameraDescription,
  DeformableMirror,
  Devices,
  Frame,
  MirrorDescription,
  ScienceCamera,
  Source,
  SwitchableSource,
  WavefrontCamera,
} from './hal/index.js';
export * from './protocol/index.js';
