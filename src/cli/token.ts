// The operator token: PCLB_TOKEN, or else the file `token` in the data folder.
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InputError, reasonOf } from '../errors.js';

export function findToken(directory: string): string | undefined {
  const path = join(directory, 'token');
  if (process.env.PCLB_TOKEN?.trim()) return checked(process.env.PCLB_TOKEN, 'PCLB_TOKEN');
  if (!existsSync(path)) return undefined;
  let text: string;
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}`);
  }
  // Earlier releases left an empty one on a full disk.
  return text === '' ? undefined : checked(text, path);
}

export function findOrCreateToken(directory: string): string {
  const found = findToken(directory);
  if (found !== undefined) return found;
  const token = randomBytes(24).toString('base64url');
  const [path, unfinished] = [join(directory, 'token'), join(directory, 'token.part')];
  try {
    rmSync(unfinished, { force: true });
    writeFileSync(unfinished, `${token}\n`, { mode: 0o600, flag: 'wx', flush: true });
    renameSync(unfinished, path);
  } catch (error) {
    rmSync(unfinished, { force: true });
    throw new InputError(`cannot write ${path}: ${reasonOf(error)}; make room, or set PCLB_TOKEN`);
  }
  return token;
}

/** It has to survive an HTTP header, and an empty one would let anyone in. */
function checked(text: string, source: string): string {
  const token = text.trim();
  if (!/^[!-~]+$/.test(token))
    throw new InputError(`${source} must hold a token of ASCII letters, digits and punctuation`);
  return token;
}
