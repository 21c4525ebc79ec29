export { DitherResponse } from './dither-response.js';
export { SwayResponse } from './sway-response.js';
