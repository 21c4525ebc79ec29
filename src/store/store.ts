// The data folder. Every file is written under a temporary name and renamed, so a crash leaves the old one whole.
import { accessSync, constants, existsSync, mkdirSync, openSync, statSync } from 'node:fs';
import { mkdir, readdir, rm, stat, statfs } from 'node:fs/promises';
import { constants as system } from 'node:os';
import { dirname, join } from 'node:path';

import koffi from 'koffi';
import { z } from 'zod';
import { InputError, reasonOf } from '../errors.js';
import { type Bytes, UNFINISHED, writeWhole } from '../formats/index.js';
import { libc } from '../hal/index.js';
import { checksumPathOf, readChecked, writeChecked } from './checksums.js';

const OWN_FOLDERS = ['agents', 'calibrations', 'mirrors', 'policies', 'recordings', 'sessions'];
// No write takes an hour.
const ABANDONED_MS = 3_600_000;
// A file system may give two changes this far apart the same time.
const COARSEST_TIME_MS = 2000;
const LOCK_EXCLUSIVE_NOW = 2 | 4;

const versioned = z.object({ version: z.number() });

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
    if (!this.has(folder)) return [];
    return readdir(this.pathOf(folder)).catch((error: Error) => {
      throw new InputError(`cannot read ${this.pathOf(folder)}: ${reasonOf(error)}`);
    });
  }

  /** Undefined if there is no such file. A damaged one is an error, and is left as it is. */
  async read<Content>(name: string, decode: (bytes: Uint8Array) => Content): Promise<Content | undefined> {
    try {
      return await readChecked(this.pathOf(name), decode, '; move it away to have it made anew');
    } catch (error) {
      if (((error as Error).cause as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  }

  readJson<Content>(name: string, version: number, schema: z.ZodType<Content>): Promise<Content | undefined> {
    return this.read(name, (bytes) => {
      const stored: unknown = JSON.parse(new TextDecoder().decode(bytes));
      const found = versioned.safeParse(stored).data?.version;
      if (found !== version) throw new Error(`it has format version ${found}, and this release reads ${version}`);
      const { data, error } = schema.safeParse(stored);
      if (error) throw new Error(`its "${error.issues[0].path.map(String).join('.')}" is damaged`);
      return data;
    });
  }

  /** With a checksum, since a damaged array of numbers looks like any other. */
  async write(name: string, bytes: Uint8Array): Promise<void> {
    await writeChecked(await this.prepared(name), bytes);
  }

  async writeUnchecked(name: string, bytes: Bytes): Promise<void> {
    await writeWhole(await this.prepared(name), bytes);
  }

  writeJson(name: string, version: number, content: object): Promise<void> {
    return this.writeUnchecked(name, Buffer.from(`${JSON.stringify({ version, ...content }, null, 2)}\n`));
  }

  /** It changes whenever the file does, whoever writes it. Undefined if that cannot be told. */
  stampOf(name: string): string | undefined {
    try {
      // A trip to the thread pool would take ten times as long as the call.
      const { ino, size, ctimeMs } = statSync(this.pathOf(name));
      return Date.now() - ctimeMs > COARSEST_TIME_MS ? `${ino} ${size} ${ctimeMs}` : undefined;
    } catch {
      return undefined;
    }
  }

  has(name: string): boolean {
    return existsSync(this.pathOf(name));
  }

  async remove(name: string): Promise<void> {
    await rm(this.pathOf(name), { recursive: true, force: true });
    await rm(checksumPathOf(this.pathOf(name)), { force: true });
  }

  async freeMiB(): Promise<number> {
    const { bavail, bsize } = await statfs(this.directory);
    return (bavail * bsize) / 2 ** 20;
  }

  /** Deletes the halves of files that a killed process left. What it cannot read is not its own. */
  async sweep(folders = OWN_FOLDERS): Promise<void> {
    for (const folder of folders) {
      for (const file of await readdir(this.pathOf(folder), { withFileTypes: true }).catch(() => [])) {
        const name = `${folder}/${file.name}`;
        if (file.isDirectory()) await this.sweep([name]);
        const written = UNFINISHED.test(name) ? await stat(this.pathOf(name)).catch(() => undefined) : undefined;
        if (written && Date.now() - written.mtimeMs > ABANDONED_MS) await this.remove(name).catch(() => undefined);
      }
    }
  }

  private async prepared(name: string): Promise<string> {
    const path = this.pathOf(name);
    await mkdir(dirname(path), { recursive: true }).catch((error: Error) => {
      throw new Error(`cannot write ${path}: ${reasonOf(error)}`, { cause: error });
    });
    return path;
  }
}
