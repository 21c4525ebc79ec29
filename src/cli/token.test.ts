import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { emptyFolder } from '../../tests/support/folders.js';
import { findOrCreateToken } from './token.js';

it('replaces the empty token that a full disk has left', () => {
  const folder = emptyFolder();
  const path = join(folder, 'token');
  writeFileSync(path, '');
  const token = findOrCreateToken(folder);
  expect([token.length, readFileSync(path, 'utf8'), statSync(path).mode & 0o777]).toEqual([32, `${token}\n`, 0o600]);
});
