// One WebSocket client: its requests, its rights and its subscriptions.
import type { Logger } from 'pino';
import type { WebSocket } from 'ws';
import { z } from 'zod';
import {
  decodeMessage,
  encodeMessage,
  type Encoding,
  ERROR_CODES,
  isMethodName,
  type MethodName,
  methods,
  type Params,
  type Result,
  RpcError,
  type StreamName,
  toWireArray,
  usageOf,
} from '../protocol/index.js';
import { Refusal, type Service } from '../runtime/index.js';
import type { Access } from './access.js';

// ws would buffer without limit. A viewer this far behind gets no new frames, and one much further is dropped.
const STREAM_BACKLOG_BYTES = 256 * 1024;
const FATAL_BACKLOG_BYTES = 8 * 1024 * 1024;
const MAX_BATCH = 32;
const AUTH_DEADLINE_MS = 10_000;

const requestSchema = z.object({
  jsonrpc: z.literal('2.0'),
  id: z.union([z.string(), z.number(), z.null()]).optional(),
  method: z.string(),
  params: z.unknown().optional(),
});

type Handlers = {
  [Name in MethodName]: (params: Params<Name>, encoding: Encoding) => Result<Name> | Promise<Result<Name>>;
};

export interface ConnectionContext {
  service: Service;
  access: Access;
  log: Logger;
}

function failure(id: string | number | null, error: unknown): object {
  const code =
    error instanceof RpcError ? error.code : error instanceof Refusal ? ERROR_CODES.refused : ERROR_CODES.internal;
  return { jsonrpc: '2.0', id, error: { code, message: (error as Error).message } };
}

export class Connection {
  private readonly subscriptions = new Map<StreamName, NodeJS.Timeout>();
  private readonly handlers: Handlers;

  constructor(
    private readonly socket: WebSocket,
    private isOperator: boolean,
    private readonly context: ConnectionContext,
  ) {
    const { service, access } = context;
    const thenStatus = (change: Promise<unknown>): Promise<Result<'status'>> => change.then(() => service.status());
    this.handlers = {
      auth: ({ token }) => {
        if (!access.isToken(token)) throw new RpcError(ERROR_CODES.unauthorised, 'that is not the operator token');
        this.isOperator = true;
        return { operator: true };
      },
      status: () => service.status(),
      'loop.close': () => thenStatus(service.closeLoop()),
      'loop.open': () => thenStatus(service.openLoop()),
      'loop.reset': () => thenStatus(service.resetLoop()),
      'controller.select': ({ name }) => thenStatus(service.selectController(name)),
      'stream.subscribe': (params, encoding) => {
        this.subscribe(params.name, params.maxHz, encoding);
        return params;
      },
      'stream.unsubscribe': (params) => {
        clearInterval(this.subscriptions.get(params.name));
        return params;
      },
    };

    const deadline = setTimeout(() => this.mayWatch || socket.terminate(), AUTH_DEADLINE_MS);
    socket.on('message', (bytes: Buffer, isBinary) => void this.receive(bytes, isBinary ? 'msgpack' : 'json'));
    socket.on('close', () => [deadline, ...this.subscriptions.values()].forEach(clearTimeout));
  }

  private get mayWatch(): boolean {
    return this.isOperator || this.context.access.anyoneMayWatch;
  }

  private async receive(bytes: Buffer, encoding: Encoding): Promise<void> {
    try {
      const message = decodeMessage(bytes, encoding);
      const isBatch = Array.isArray(message);
      const requests: unknown[] = isBatch ? message : [message];
      if (requests.length === 0 || requests.length > MAX_BATCH) {
        throw new RpcError(ERROR_CODES.invalidRequest, `a batch must hold 1 to ${MAX_BATCH} requests`);
      }
      const responses = (await Promise.all(requests.map((request) => this.answer(request, encoding)))).filter(
        (response) => response !== undefined,
      );
      if (responses.length > 0) this.send(isBatch ? responses : responses[0], encoding);
    } catch (error) {
      this.send(failure(null, error), encoding);
    }
  }

  /** A request without an id is a notification, and gets no response. */
  private async answer(message: unknown, encoding: Encoding): Promise<object | undefined> {
    const request = requestSchema.safeParse(message);
    if (!request.success)
      return failure(null, new RpcError(ERROR_CODES.invalidRequest, 'this is not a JSON-RPC 2.0 request'));
    const { id, method, params } = request.data;
    try {
      const result = await this.dispatch(method, params ?? {}, encoding);
      return id === undefined ? undefined : { jsonrpc: '2.0', id, result };
    } catch (error) {
      return id === undefined ? undefined : failure(id, error);
    }
  }

  private dispatch(method: string, params: unknown, encoding: Encoding): unknown {
    if (!isMethodName(method)) {
      throw new RpcError(
        ERROR_CODES.unknownMethod,
        `there is no such method; choose from ${Object.keys(methods).join(', ')}`,
      );
    }
    const { access, params: schema } = methods[method];
    if (!{ anyone: true, watcher: this.mayWatch, operator: this.isOperator }[access]) {
      throw new RpcError(
        ERROR_CODES.unauthorised,
        `${method} needs the operator token (PCLB_TOKEN, or the file "token" in the data folder)`,
      );
    }
    const parsed = schema.safeParse(params);
    if (!parsed.success) {
      const [{ path, message }] = parsed.error.issues;
      throw new RpcError(
        ERROR_CODES.invalidParams,
        `${path.join('.') || 'params'}: ${message}; usage: ${usageOf(method)}`,
      );
    }
    if (access === 'operator') this.context.log.info({ method, params: parsed.data }, 'operator call');
    return this.handlers[method](parsed.data as never, encoding);
  }

  private subscribe(name: StreamName, maxHz: number, encoding: Encoding): void {
    let lastFrame = -1;
    const sendNewest = (): void => {
      const newest = this.socket.bufferedAmount < STREAM_BACKLOG_BYTES && this.context.service.newest(name);
      if (!newest || newest.frame === lastFrame) return;
      lastFrame = newest.frame;
      const params = { name, frame: newest.frame, array: toWireArray(newest.values, newest.shape, encoding) };
      this.send({ jsonrpc: '2.0', method: 'stream.data', params }, encoding);
    };
    clearInterval(this.subscriptions.get(name));
    this.subscriptions.set(name, setInterval(sendNewest, Math.ceil(1000 / maxHz)));
  }

  private send(message: object, encoding: Encoding): void {
    if (this.socket.bufferedAmount > FATAL_BACKLOG_BYTES) this.socket.terminate();
    else this.socket.send(encodeMessage(message, encoding));
  }
}
