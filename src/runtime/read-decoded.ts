import { readFile, stat } from 'node:fs/promises';
import { InputError, reasonOf } from './errors.js';

// The most that Node reads in one piece.
const MAX_FILE_GIB = 2;

/** Reads and decodes a file, and names it if either fails. */
export async function readDecoded<Content>(
  path: string,
  decode: (bytes: Uint8Array) => Content,
  remedy = '',
): Promise<Content> {
  try {
    if ((await stat(path)).size >= MAX_FILE_GIB * 2 ** 30)
      throw new Error(`it is over the limit of ${MAX_FILE_GIB} GiB`);
    return decode(await readFile(path));
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}${remedy}`, { cause: error });
  }
}
