import { readFile, stat } from 'node:fs/promises';
import { InputError, reasonOf } from '../errors.js';

// The most that Node reads in one piece.
const MAX_FILE_BYTES = 2 ** 31 - 1;

/** Reads and decodes a file, and names it if either fails. */
export async function readDecoded<Content>(
  path: string,
  decode: (bytes: Uint8Array) => Content | Promise<Content>,
  { remedy = '', maxBytes = MAX_FILE_BYTES } = {},
): Promise<Content> {
  try {
    if ((await stat(path)).size > maxBytes)
      throw new Error(`it is over the limit of ${Math.round(maxBytes / 2 ** 20)} MiB`);
    return await decode(await readFile(path));
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}${remedy}`, { cause: error });
  }
}
