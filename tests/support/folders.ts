import { cpSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'vitest';

export const emptyFolder = (): string => mkdtempSync(join(inject('root'), 'test-'));

/** A store of its own in which the tiny bench is calibrated and bootstrapped. */
export function preparedStore(): string {
  const path = emptyFolder();
  cpSync(join(inject('root'), 'prepared'), path, { recursive: true });
  return path;
}
