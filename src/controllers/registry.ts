// Every controller, under the name by which it is chosen and recorded: at most 12 characters.
export { expert } from './expert.js';
export { integrator } from './integrator.js';
export { pokes } from './pokes.js';
export { policy } from './policy.js';
export { predictor } from './predictor.js';
