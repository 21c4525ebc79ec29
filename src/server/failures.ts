// How an error reaches a client.
import { InputError, Refusal, ValidationError } from '../errors.js';
import { ERROR_CODES, RpcError } from '../protocol/index.js';

export function codeOf(error: unknown): number {
  if (error instanceof RpcError) return error.code;
  if (error instanceof Refusal) return ERROR_CODES.refused;
  const isBadInput = error instanceof InputError || error instanceof ValidationError;
  return isBadInput ? ERROR_CODES.invalidParams : ERROR_CODES.internal;
}

export const HTTP_STATUS: Partial<Record<number, number>> = {
  [ERROR_CODES.invalidParams]: 400,
  [ERROR_CODES.unauthorised]: 401,
  [ERROR_CODES.refused]: 409,
};

export const needsToken = (what: string): RpcError =>
  new RpcError(
    ERROR_CODES.unauthorised,
    `${what} needs the operator token (PCLB_TOKEN, or the file "token" in the data folder)`,
  );
