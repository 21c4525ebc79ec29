export { type FitsImage, readFits, writeFits } from './fits.js';
export { FormatError } from './format-error.js';
export { readSafetensors, type Safetensors, writeSafetensors } from './safetensors.js';
