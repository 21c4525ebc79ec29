// One WebSocket client: its requests and its rights.
import type { WebSocket } from 'ws';
import { z } from 'zod';
import { Refusal } from '../errors.js';
import {
  decodeMessage,
  encodeMessage,
  type Encoding,
  ERROR_CODES,
  isMethodName,
  type MethodName,
  methods,
  RpcError,
  type ServerEvent,
  usageOf,
} from '../protocol/index.js';
import {
  type ConnectionMethod,
  type Handlers,
  handlersOf,
  requester,
  requireKnownControllers,
  type Service,
} from '../service/index.js';
import type { Access } from './access.js';
import type { Control } from './control.js';
import { codeOf, needsToken } from './failures.js';
import { Liveness } from './liveness.js';
import { Streams } from './streams.js';

// ws would buffer answers and events without limit.
const FATAL_BACKLOG_BYTES = 8 * 1024 * 1024;
const MAX_BATCH = 32;
const MAX_UNANSWERED = 256;
const AUTH_DEADLINE_MS = 10_000;
// However late they come.
const ALWAYS_SAFE = new Set<MethodName>(['loop.open', 'mirror.disarm']);

const requestSchema = z.object({
  jsonrpc: z.literal('2.0'),
  id: z.union([z.string(), z.number(), z.null()]).optional(),
  method: z.string(),
  params: z.unknown().optional(),
});

export interface ConnectionContext {
  service: Service;
  access: Access;
  control: Control;
}

const failure = (id: string | number | null, error: unknown): object => ({
  jsonrpc: '2.0',
  id,
  error: { code: codeOf(error), message: (error as Error).message },
});

export class Connection {
  /** Unique, whatever the client calls itself. */
  name: string;
  private readonly streams: Streams;
  private readonly liveness: Liveness;
  private readonly handlers: Record<Encoding, Handlers<MethodName>>;
  private eventEncoding: Encoding | undefined;
  /** Each is aborted once its client no longer wants it. */
  private readonly unanswered = new Map<AbortController, unknown>();

  constructor(
    private readonly socket: WebSocket,
    private readonly number: number,
    private hasToken: boolean,
    private readonly context: ConnectionContext,
  ) {
    const { service, control } = context;
    this.name = `client #${number}`;
    this.streams = new Streams(socket, service, (data, encoding) => this.notify('stream.data', data, encoding));
    this.liveness = new Liveness(socket);
    const shared = handlersOf(service);
    this.handlers = {
      json: { ...shared, ...this.ownHandlers('json') },
      msgpack: { ...shared, ...this.ownHandlers('msgpack') },
    };

    const deadline = setTimeout(() => this.mayWatch || socket.terminate(), AUTH_DEADLINE_MS);
    const onEvent = (event: ServerEvent): void => this.eventEncoding && this.notify('event', event, this.eventEncoding);
    service.context.events.on('event', onEvent);
    socket.on('message', (bytes: Buffer, isBinary) => void this.receive(bytes, isBinary ? 'msgpack' : 'json'));
    socket.on('close', () => {
      clearTimeout(deadline);
      service.context.events.off('event', onEvent);
      control.release(this);
      for (const request of this.unanswered.keys()) request.abort();
    });
  }

  private get mayWatch(): boolean {
    return this.hasToken || this.context.access.anyoneMayWatch;
  }

  private ownHandlers(encoding: Encoding): Handlers<ConnectionMethod> {
    const { service, access, control } = this.context;
    return {
      auth: ({ token, name }) => {
        if (token !== undefined && !access.isToken(token))
          throw new RpcError(ERROR_CODES.unauthorised, 'that is not the operator token');
        this.hasToken ||= token !== undefined;
        if (name) this.name = `${name} #${this.number}`;
        return { client: this.name, hasToken: this.hasToken };
      },
      'request.withdraw': ({ id }) => {
        for (const [request, itsId] of this.unanswered) if (itsId === id) request.abort();
        return {};
      },
      'events.subscribe': () => {
        this.eventEncoding = encoding;
        return service.status();
      },
      'control.take': ({ force }) => {
        control.take(this, force);
        return service.status();
      },
      'control.release': () => {
        control.release(this);
        return service.status();
      },
      'stream.read': ({ name }) => {
        const data = this.streams.read(name, encoding);
        if (!data) throw new Refusal(`the stream ${name} has no frame yet`);
        return data;
      },
      'stream.subscribe': (params) => {
        this.streams.subscribe(params.name, params.maxHz, encoding);
        return params;
      },
      'stream.unsubscribe': (params) => {
        this.streams.unsubscribe(params.name);
        return params;
      },
    };
  }

  private async receive(bytes: Buffer, encoding: Encoding): Promise<void> {
    this.liveness.hear();
    try {
      const message = decodeMessage(bytes, encoding);
      const isBatch = Array.isArray(message);
      const requests: unknown[] = isBatch ? message : [message];
      if (requests.length === 0 || requests.length > MAX_BATCH) {
        throw new RpcError(ERROR_CODES.invalidRequest, `a batch must hold 1 to ${MAX_BATCH} requests`);
      }
      const answers = await Promise.all(requests.map((request) => this.answer(request, encoding)));
      const responses = answers.filter((response) => response !== undefined);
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
    const wanted = new AbortController();
    try {
      if (this.unanswered.set(wanted, id).size > MAX_UNANSWERED && method !== 'loop.open')
        throw new Refusal(`${MAX_UNANSWERED} requests are unanswered; wait for them`);
      const result = await this.dispatch(method, params ?? {}, encoding, wanted.signal);
      return id === undefined ? undefined : { jsonrpc: '2.0', id, result };
    } catch (error) {
      return id === undefined ? undefined : failure(id, error);
    } finally {
      this.unanswered.delete(wanted);
    }
  }

  private dispatch(method: string, params: unknown, encoding: Encoding, wanted: AbortSignal): unknown {
    if (!isMethodName(method)) {
      throw new RpcError(
        ERROR_CODES.unknownMethod,
        `there is no such method; choose from ${Object.keys(methods).join(', ')}`,
      );
    }
    const { access, params: schema } = methods[method];
    if (access !== 'anyone' && !(access === 'watcher' ? this.mayWatch : this.hasToken)) throw needsToken(method);
    const { data, error } = schema.safeParse(withoutNulls(params));
    if (error) {
      const [{ path, message }] = error.issues;
      throw new RpcError(
        ERROR_CODES.invalidParams,
        `${path.join('.') || 'params'}: ${message}; usage: ${usageOf(method)}`,
      );
    }
    requireKnownControllers(method, data);
    const handle = (): unknown => this.handlers[encoding][method](data as never);
    if (access === 'anyone' || access === 'watcher') return handle();
    const { control } = this.context;
    return control.logged(this.name, method, data, async () => {
      if (this.liveness.doubt && !ALWAYS_SAFE.has(method)) await this.requireStillWanted(wanted);
      if (access === 'control') control.take(this);
      return requester.run(wanted, handle);
    });
  }

  private async requireStillWanted(wanted: AbortSignal): Promise<void> {
    const { untilOpened } = this.context.service.context.loop;
    if (!(await this.liveness.doubt))
      throw new Refusal('it may have been held up on its way, and its client did not answer a ping; call again');
    if (wanted.aborted) throw new Refusal('its client has given up on it');
    if (untilOpened.aborted) throw new Refusal(`it did not start: ${(untilOpened.reason as Error).message}`);
  }

  private notify(method: string, params: object, encoding: Encoding): void {
    this.send({ jsonrpc: '2.0', method, params }, encoding);
  }

  private send(message: object, encoding: Encoding): void {
    if (this.socket.bufferedAmount > FATAL_BACKLOG_BYTES) this.socket.terminate();
    else this.socket.send(encodeMessage(message, encoding));
  }
}

/** MessagePack and Python have no undefined, so a null stands for a parameter that is left out. */
function withoutNulls(params: unknown): unknown {
  if (typeof params !== 'object' || params === null || Array.isArray(params)) return params;
  return Object.fromEntries(Object.entries(params).filter(([, value]) => value !== null && value !== undefined));
}
