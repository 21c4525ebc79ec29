export { bindingOf, buildCalibration, buildPolicy, policyMismatch } from './builds.js';
export { calibrateSensor, type Calibration, type PushPull } from './calibration.js';
export { decodeCalibration, encodeCalibration } from './calibration-file.js';
export { GuardedMirror, RAMP_FRAMES } from './guarded-mirror.js';
export { type Choice, LoopControl, type LoopState } from './loop-control.js';
export {
  CONTROLLERS,
  createTelemetry,
  type LoopRecord,
  type RecordRing,
  type RecordSpan,
  type SharedTelemetry,
} from './records.js';
export { fitToStroke, type ScriptPlan } from './script.js';
export * from './settings.js';
export { type Lesson, Trainer, type TrainerOptions } from './trainer.js';
export type { Verdict } from './supervisor.js';

export { PolicyController } from './controllers.js';
export { History } from './history.js';
