import { ValidationError } from '../errors.js';

/** The bytes are not what they should be. The caller knows the file's name and adds it. */
export class FormatError extends ValidationError {}
