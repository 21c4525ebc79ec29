// Imports and exports, by way of a running server.
import { readDecoded, writeWhole } from '../formats/index.js';
import {
  DOWNLOAD_FORMATS,
  type FileKind,
  type Format,
  MAX_UPLOAD_BYTES,
  type UploadKind,
  uploads,
} from '../protocol/index.js';
import { interruption, printResult } from './output.js';
import { type RemoteOptions, withClient } from './remote.js';

export async function importFile(kind: UploadKind, path: string, options: RemoteOptions): Promise<void> {
  const file = await readDecoded(path, (bytes) => bytes, { maxBytes: MAX_UPLOAD_BYTES[kind] });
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
