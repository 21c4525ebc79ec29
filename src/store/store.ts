// The data folder. Every file is written under a temporary name and renamed, so a crash leaves the old one whole.
import { accessSync, constants, existsSync, mkdirSync, openSync } from 'node:fs';
import { mkdir, readdir, rm, stat, statfs } from 'node:fs/promises';
import { constants as system } from 'node:os';
import { dirname, join } from 'node:path';

import koffi from 'koffi';
import { z } from 'zod';
import { InputError, reasonOf } from '../errors.js';
import { type Bytes, readDecoded, UNFINISHED, writeWhole } from '../formats/index.js';
import { libc } from '../hal/index.js';

const OWN_FOLDERS = /^(agents|calibrations|policies|recordings|sessions)\b/;
// No write takes an hour.
const ABANDONED_MS = 3_600_000;
const LOCK_EXCLUSIVE_NOW = 2 | 4;

export class Store {
  /** Told of a damaged file that is passed over. */
  onDamage: (message: string) => undefined = () => undefined;

  constructor(readonly directory: string) {
    try {
      mkdirSync(directory, { recursive: true });
      accessSync(directory, constants.W_OK);
    } catch (error) {
      throw new InputError(`cannot use ${directory} as a folder to write in: ${reasonOf(error)}`);
    }
  }

  /** A second server would take the first one's session and recordings for its own. The lock ends with the process. */
  claimForServer(): void {
    const flock = libc?.func('int flock(int file, int operation)');
    const isTaken =
      flock?.(openSync(this.directory, 'r'), LOCK_EXCLUSIVE_NOW) === -1 && koffi.errno() === system.errno.EWOULDBLOCK;
    if (isTaken)
      throw new InputError(`another server is using ${this.directory}; stop it, or give this one its own --data`);
  }

  pathOf(name: string): string {
    return join(this.directory, name);
  }

  async list(folder: string): Promise<string[]> {
    return existsSync(this.pathOf(folder)) ? readdir(this.pathOf(folder)) : [];
  }

  /** Undefined if there is no such file. A damaged one is an error, and is left as it is. */
  async read<Content>(name: string, decode: (bytes: Uint8Array) => Content): Promise<Content | undefined> {
    try {
      return await readDecoded(this.pathOf(name), decode, { remedy: '; move it away to have it made anew' });
    } catch (error) {
      if (((error as Error).cause as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  }

  readJson<Content>(name: string, version: number, schema: z.ZodType<Content>): Promise<Content | undefined> {
    return this.read(name, (bytes) => {
      const stored: unknown = JSON.parse(new TextDecoder().decode(bytes));
      const found = z.object({ version: z.number() }).safeParse(stored).data?.version;
      if (found !== version) throw new Error(`it has format version ${found}, and this release reads ${version}`);
      const { data, error } = schema.safeParse(stored);
      if (error) throw new Error(`its "${error.issues[0].path.map(String).join('.')}" is damaged`);
      return data;
    });
  }

  async write(name: string, bytes: Bytes): Promise<void> {
    const path = this.pathOf(name);
    await mkdir(dirname(path), { recursive: true }).catch((error: Error) => {
      throw new Error(`cannot write ${path}: ${reasonOf(error)}`, { cause: error });
    });
    await writeWhole(path, bytes);
  }

  writeJson(name: string, version: number, content: object): Promise<void> {
    return this.write(name, Buffer.from(`${JSON.stringify({ version, ...content }, null, 2)}\n`));
  }

  remove(name: string): Promise<void> {
    return rm(this.pathOf(name), { recursive: true, force: true });
  }

  async freeMiB(): Promise<number> {
    const { bavail, bsize } = await statfs(this.directory);
    return (bavail * bsize) / 2 ** 20;
  }

  /** Deletes the halves of files that a killed process left. */
  async sweep(): Promise<void> {
    for (const name of await readdir(this.directory, { recursive: true })) {
      const written =
        OWN_FOLDERS.test(name) && UNFINISHED.test(name)
          ? await stat(this.pathOf(name)).catch(() => undefined)
          : undefined;
      if (written && Date.now() - written.mtimeMs > ABANDONED_MS) await this.remove(name);
    }
  }
}
