export { bindingOf, policyMismatch, requireKnownDelay } from './binding.js';
export { type Controller, type ControllerName, CONTROLLERS, type Observation } from './controller.js';
export { expert } from './expert.js';
export { History } from './history.js';
export * from './integrator.js';
export { pokes } from './pokes.js';
export { PolicyController } from './policy.js';
