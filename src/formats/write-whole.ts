import { randomInt } from 'node:crypto';
import { rename, rm, writeFile } from 'node:fs/promises';
import { reasonOf } from '../errors.js';

export type Bytes = Uint8Array | Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export const UNFINISHED = /\.\d+\.part$/;

/**
 * Writes under another name and renames, so that whatever happens, `path` holds the old file or the whole new one.
 * The package write-file-atomic would not do: on a full disk it takes a short write for a whole one.
 */
export async function writeWhole(path: string, content: Bytes, signal?: AbortSignal): Promise<void> {
  const unfinished = `${path}.${randomInt(2 ** 47)}.part`;
  try {
    await writeFile(unfinished, content, { flush: true, signal });
    await rename(unfinished, path);
  } catch (error) {
    await rm(unfinished, { force: true });
    throw new Error(`cannot write ${path}: ${reasonOf(error)}`, { cause: error });
  }
}
