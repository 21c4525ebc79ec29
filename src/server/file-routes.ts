// Uploads and downloads. An upload only adds to the store, so it needs the token but not control.
import { unescape } from 'node:querystring';
import { Readable } from 'node:stream';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Bytes } from '../formats/index.js';
import {
  DOWNLOAD_FORMATS,
  encodeMessage,
  episodeQuery,
  ERROR_CODES,
  type FileKind,
  type Format,
  MAX_UPLOAD_BYTES,
  models,
  RpcError,
  type Uploaded,
  type UploadKind,
  type UploadOptions,
  uploads,
} from '../protocol/index.js';
import { importCalibration, nextEpisode } from '../service/index.js';
import type { ConnectionContext } from './connection.js';
import { needsToken } from './failures.js';

function checked<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const { data, error } = schema.safeParse(given);
  if (error)
    throw new RpcError(
      ERROR_CODES.invalidParams,
      `${error.issues[0].path.join('.') || 'query'}: ${error.issues[0].message}`,
    );
  return data;
}

const BLOCK_BYTES = 2 ** 19;

/** Small pieces would each cost a write, and a reader that keeps up would otherwise leave the server no turn to answer. */
async function* inBlocks(file: Bytes): AsyncGenerator<Uint8Array> {
  let [held, bytes] = [[] as Uint8Array[], 0];
  for await (const piece of file instanceof Uint8Array ? [file] : file) {
    held.push(piece);
    if ((bytes += piece.length) < BLOCK_BYTES) continue;
    yield held.length === 1 ? piece : Buffer.concat(held);
    [held, bytes] = [[], 0];
    await yieldToEvents();
  }
  yield Buffer.concat(held);
}

export function addFileRoutes(app: FastifyInstance, { service, access, control }: ConnectionContext): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));

  function upload<Kind extends UploadKind>(
    kind: Kind,
    store: (file: Buffer, options: UploadOptions<Kind>) => Promise<Uploaded[Kind]>,
  ): void {
    // Before the body is read.
    const onRequest = async ({ headers }: FastifyRequest): Promise<void> => {
      if (!access.bearsToken(headers)) throw needsToken('an upload');
    };
    app.post(
      `/api/${kind}`,
      { onRequest, bodyLimit: MAX_UPLOAD_BYTES[kind] },
      ({ headers, query, body = Buffer.alloc(0) }) => {
        const options = checked<object>(uploads[kind], { ...(query as object) }) as UploadOptions<Kind>;
        const client = unescape(String(headers['pclb-client'] ?? '')).slice(0, 60) || 'an HTTP client';
        return control.logged(client, `POST /api/${kind}`, options, () => store(body as Buffer, options));
      },
    );
  }

  function download<Kind extends FileKind>(
    kind: Kind,
    read: (id: string, format: Format<Kind>) => Promise<Bytes>,
  ): void {
    const formats: readonly Format<Kind>[] = DOWNLOAD_FORMATS[kind];
    const schema = z.strictObject({ id: models.id, format: z.enum(formats).optional() });
    app.get(`/api/${kind}/:id`, { exposeHeadRoute: false }, async ({ params, query }, reply) => {
      const { id, format = formats[0] } = checked(schema, { ...(query as object), ...(params as object) });
      const file = await read(id, format);
      return reply.type('application/octet-stream').send(Readable.from(inBlocks(file), { objectMode: false }));
    });
  }

  app.get('/api/episode', { exposeHeadRoute: false }, async ({ query }, reply) => {
    const answer = await nextEpisode(service.context.system, checked(episodeQuery, { ...(query as object) }));
    // The encoder uses its buffer again.
    return reply.type('application/msgpack').send(Buffer.from(encodeMessage(answer, 'msgpack')));
  });

  upload('policies', (file, options) => service.policies.import(file, options));
  upload('calibrations', (file, options) => importCalibration(service.context, file, options));
  download('policies', (id, format) => service.policies.export(id, format));
  download('calibrations', (id, format) => service.calibrations.export(id, format));
  download('recordings', (id, format) => service.recordings.export(id, format));
}
