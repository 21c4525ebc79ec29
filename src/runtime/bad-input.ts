import { FormatError } from '../formats/index.js';
import { InputError } from './errors.js';

/** Checks that may run on another thread throw a `RangeError`, because only built-in kinds survive the crossing. */
export const isBadInput = (error: unknown): boolean =>
  error instanceof InputError || error instanceof FormatError || error instanceof RangeError;
