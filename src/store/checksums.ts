// The SHA-256 of a stored file, kept beside it as `sha256sum` writes it. A file without one is read as it is.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { readDecoded, writeWhole } from '../formats/index.js';

export const sha256 = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('hex');

export const checksumPathOf = (path: string): string => `${path}.sha256`;

async function checksumsOf(path: string): Promise<string[]> {
  return (await readFile(checksumPathOf(path), 'latin1').catch(() => '')).match(/^[0-9a-f]{64}/gm) ?? [];
}

const allow = (path: string, checksums: string[]): Promise<void> =>
  writeWhole(checksumPathOf(path), Buffer.from(checksums.map((one) => `${one}  ${basename(path)}\n`).join('')));

/** For a file that was stored without a checksum. A store that cannot be written is still read. */
export async function vouchFor(path: string, bytes: Uint8Array): Promise<void> {
  await allow(path, [sha256(bytes)]).catch(() => undefined);
}

/** While one file replaces another, both are allowed, so that neither a crash nor a full disk makes it look damaged. */
export async function writeChecked(path: string, bytes: Uint8Array): Promise<void> {
  const [checksum, isReplacing, older] = [sha256(bytes), existsSync(path), await checksumsOf(path)];
  if (!isReplacing) await allow(path, [checksum]);
  else if (older.length > 0) await allow(path, [...new Set([...older, checksum])]);
  await writeWhole(path, bytes);
  if (isReplacing) await allow(path, [checksum]);
}

export async function readChecked<Content>(
  path: string,
  decode: (bytes: Uint8Array) => Content,
  remedy = '',
): Promise<Content> {
  // Before and after, since the file may be replaced in between.
  const before = await checksumsOf(path);
  const check = async (bytes: Uint8Array): Promise<Content> => {
    if (before.length === 0 || [...before, ...(await checksumsOf(path))].includes(sha256(bytes))) return decode(bytes);
    throw new Error('it is damaged, and no longer has the checksum that it was stored with');
  };
  return readDecoded(path, check, { remedy });
}
