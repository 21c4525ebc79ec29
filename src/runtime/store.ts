// The data folder. Every file is written under a temporary name and renamed, so a crash leaves the old one whole.
import { accessSync, constants, mkdirSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { InputError, reasonOf } from './errors.js';

/** Reads and decodes a file, and names it if either fails. */
export async function readDecoded<Content>(
  path: string,
  decode: (bytes: Uint8Array) => Content,
  remedy = '',
): Promise<Content> {
  try {
    return decode(await readFile(path));
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}${remedy}`, { cause: error });
  }
}

export class Store {
  constructor(readonly directory: string) {
    try {
      mkdirSync(directory, { recursive: true });
      accessSync(directory, constants.W_OK);
    } catch (error) {
      throw new InputError(`cannot use ${directory} as a folder to write in: ${reasonOf(error)}`);
    }
  }

  /** Undefined if there is no such file. A damaged one is an error, and is left as it is. */
  async read<Content>(name: string, decode: (bytes: Uint8Array) => Content): Promise<Content | undefined> {
    try {
      return await readDecoded(join(this.directory, name), decode, '; move it away to have it made anew');
    } catch (error) {
      if (((error as Error).cause as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  }

  async write(name: string, bytes: Uint8Array): Promise<void> {
    const path = join(this.directory, name);
    try {
      await mkdir(dirname(path), { recursive: true });
      await writeFileAtomic(path, Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength));
    } catch (error) {
      throw new Error(`cannot write ${path}: ${reasonOf(error)}`, { cause: error });
    }
  }

  /** Deletes all but the newest of the folder's files whose names match. */
  async keepNewest(folder: string, pattern: RegExp, count: number): Promise<void> {
    const names = (await readdir(join(this.directory, folder))).filter((name) => pattern.test(name));
    const paths = names.map((name) => join(this.directory, folder, name));
    const dated = await Promise.all(paths.map(async (path) => ({ path, time: (await stat(path)).mtimeMs })));
    const stale = dated.sort((a, b) => b.time - a.time).slice(count);
    await Promise.all(stale.map(({ path }) => rm(path, { force: true })));
  }
}
