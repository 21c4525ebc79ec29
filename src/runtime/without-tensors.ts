// The part of this folder that loads without the tensor libraries, for commands that must answer at once.
export { InputError, reasonOf } from './errors.js';
export { METHODS, type Method } from './experiments/methods.js';
export { readDecoded } from './read-decoded.js';
export { findOrCreateToken, findToken } from './token.js';
export { writeWhole } from './write-whole.js';
