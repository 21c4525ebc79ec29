import { getSystemErrorMap } from 'node:util';

/** The user gave something that cannot be used. The message is one line that names it. */
export class InputError extends Error {}

/** Values that were given or measured have failed a check. It keeps its kind on the way from a worker. */
export class ValidationError extends Error {}

/** The request is sound, but not in the present state. */
export class Refusal extends Error {}

/** A system error in plain words, without its call and path. */
export function reasonOf(error: unknown): string {
  const { errno, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? message;
}
