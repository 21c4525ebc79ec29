// Imports and exports, by way of a running server.
import { readFile, stat } from 'node:fs/promises';
import {
  DOWNLOAD_FORMATS,
  type FileKind,
  type Format,
  MAX_UPLOAD_BYTES,
  type UploadKind,
  uploads,
} from '../protocol/index.js';
import { InputError, reasonOf, writeWhole } from '../runtime/light.js';
import { interruption, printResult } from './output.js';
import { type RemoteOptions, withClient } from './remote.js';

async function contentOf(path: string): Promise<Buffer> {
  try {
    if ((await stat(path)).size > MAX_UPLOAD_BYTES)
      throw new Error(`it is over the limit of ${MAX_UPLOAD_BYTES / 2 ** 20} MiB`);
    return await readFile(path);
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}`);
  }
}

export async function importFile(kind: UploadKind, path: string, options: RemoteOptions): Promise<void> {
  const file = await contentOf(path);
  const given = Object.fromEntries(Object.entries(options).filter(([key]) => key in uploads[kind].shape));
  await withClient(options, async (client) => {
    const entry = await client.upload(kind, file, given).catch((error: Error) => {
      throw Object.assign(error, { message: `cannot import ${path}: ${error.message}` });
    });
    printResult(options, entry, JSON.stringify(entry, null, 2));
  });
}

export function exportFile<Kind extends FileKind>(
  kind: Kind,
  id: string,
  path: string,
  options: RemoteOptions & { format?: Format<Kind> },
): Promise<void> {
  return withClient(options, async (client) => {
    const formats: readonly Format<Kind>[] = DOWNLOAD_FORMATS[kind];
    const format = options.format ?? formats.find((name) => path.toLowerCase().endsWith(`.${name}`));
    const { body } = await client.download(kind, id, format);
    await writeWhole(path, body!, interruption());
    printResult(options, { path }, `Wrote ${path}`);
  });
}
