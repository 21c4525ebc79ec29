// What commands have in common. Results go to standard output, and everything else to standard error.
import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import type { ConfigSources } from '../runtime/index.js';
import { reasonOf } from '../runtime/light.js';

export interface CommonOptions extends ConfigSources {
  data: string;
  json?: boolean;
}

export function printResult(options: { json?: boolean }, value: unknown, text: string): void {
  process.stdout.write(`${options.json ? JSON.stringify(value) : text}\n`);
}

/** For a file that need not fit in memory. If it fails, what was at `path` stays. */
export async function writeWhole(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const unfinished = `${path}.${process.pid}.part`;
  try {
    await pipeline(chunks, createWriteStream(unfinished), { signal: interruption() });
    await rename(unfinished, path);
  } catch (error) {
    await rm(unfinished, { force: true });
    throw new Error(`cannot write ${path}: ${reasonOf(error)}`, { cause: error });
  }
}

/** Aborted by the first Ctrl-C or SIGTERM. `npm start` passes each on, so that one may come twice. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(signal, () => controller.abort(new Error('interrupted')));
  return controller.signal;
}
