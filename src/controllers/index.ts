export { bindingOf, policyMismatch, requireFit, requireKnownDelay } from './binding.js';
export * from './choice.js';
export type { Controller, Observation } from './controller.js';
export { History } from './history.js';
export * from './integrator.js';
export { buildNetwork, loadNetwork, type NetworkBuild, type PolicyController } from './policy.js';
export { regularisation, seriesProgram } from './predictor.js';
export { sketchMismatch, sketchOf } from './calibration-sketch.js';
