// A typed client that reconnects by itself, and then renews its token and subscriptions.
// It uses only what a browser's WebSocket has too, because the console is bundled from it.
import { EventEmitter } from 'node:events';
import { WebSocket } from 'ws';
import type { FileKind, Format, Uploaded, UploadKind, UploadOptions } from './files.js';
import type { MethodName, ParamsIn, Result } from './methods.js';
import type { ServerEvent } from './models.js';
import { decodeMessage, encodeMessage, type Encoding, ERROR_CODES, RpcError, type StreamData } from './wire.js';

const ANSWER_TIMEOUT_MS = 15_000;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;
const HEARTBEAT_MS = 5000;

interface Incoming {
  id?: number;
  result?: unknown;
  error?: { code: number; message: string };
  method?: string;
  params?: unknown;
}

export interface ClientOptions {
  token?: string;
  /** Names this client in the server's log and to other clients. */
  name?: string;
  encoding?: Encoding;
  reconnect?: boolean;
}

interface ClientEvents {
  data: [StreamData];
  event: [ServerEvent];
  disconnected: [];
  reconnected: [];
  /** The server is back, but not with this token. */
  refused: [RpcError];
}

// Otherwise a silent server would keep a script from ending for half a minute. A browser ignores it.
const NODE_ONLY = { closeTimeout: 1000 } as WebSocket.ClientOptions;

export class Client extends EventEmitter<ClientEvents> {
  /** As the server knows it since it last connected. */
  identity!: Result<'auth'>;
  private readonly pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  private readonly subscriptions = new Map<string, () => Promise<unknown>>();
  private readonly encoding: Encoding;
  private socket: WebSocket | undefined;
  private retry: ReturnType<typeof setTimeout> | undefined;
  private nextId = 1;
  private isClosed = false;

  private constructor(
    readonly url: string,
    private readonly options: ClientOptions,
  ) {
    super();
    this.encoding = options.encoding ?? 'msgpack';
  }

  /** `url` is the server's, as in `http://127.0.0.1:8470`. The first connection must succeed. */
  static async connect(url: string, options: ClientOptions = {}): Promise<Client> {
    const client = new Client(url.replace(/^ws/, 'http'), options);
    await client.open();
    return client;
  }

  /** Fails at once while disconnected. A command to a mirror is never kept for later. */
  async call<Name extends MethodName>(method: Name, params?: ParamsIn<Name>): Promise<Result<Name>> {
    const { socket } = this;
    if (socket?.readyState !== WebSocket.OPEN) throw new Error('the server is not connected');
    const id = this.nextId++;
    const result = await new Promise((resolve, reject) => {
      socket.send(encodeMessage({ jsonrpc: '2.0', id, method, params: params ?? {} }, this.encoding));
      this.pending.set(id, { resolve, reject });
    }).finally(() => this.pending.delete(id));
    const topic = (params as { name?: string } | undefined)?.name ?? 'events';
    if (method.endsWith('.subscribe')) this.subscriptions.set(topic, () => this.call(method, params));
    if (method.endsWith('.unsubscribe')) this.subscriptions.delete(topic);
    return result as Result<Name>;
  }

  async upload<Kind extends UploadKind>(
    kind: Kind,
    file: Uint8Array,
    options: Partial<UploadOptions<Kind>> = {},
  ): Promise<Uploaded[Kind]> {
    return (await (await this.request(kind, options, file)).json()) as Uploaded[Kind];
  }

  /** A recording may be larger than memory, so this is the response itself. */
  download<Kind extends FileKind>(kind: Kind, id: string, format?: Format<Kind>): Promise<Response> {
    return this.request(`${kind}/${encodeURIComponent(id)}`, { format });
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.retry);
    this.socket?.close();
  }

  private async request(path: string, query: object, body?: Uint8Array): Promise<Response> {
    const { token, name = '' } = this.options;
    const url = new URL(`/api/${path}`, this.url);
    for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
    const headers = { 'pclb-client': encodeURIComponent(name), ...(token && { authorization: `Bearer ${token}` }) };
    const response = await fetch(
      url,
      body ? { method: 'POST', headers, body: body as Uint8Array<ArrayBuffer> } : { headers },
    );
    if (response.ok) return response;
    const { error, code = ERROR_CODES.internal } = (await response.json()) as { error: string; code?: number };
    throw new RpcError(code, error);
  }

  private async open(): Promise<void> {
    const socket = (this.socket = new WebSocket(new URL('/ws', this.url.replace(/^http/, 'ws')), [], NODE_ONLY));
    socket.binaryType = 'arraybuffer';
    socket.addEventListener('message', ({ data }) => this.receive(data as string | ArrayBuffer));
    // A peer that has gone silent would never answer a close, so this does not wait for one.
    const { promise: givenUp, resolve: giveUp } = Promise.withResolvers<Error>();
    const ended = givenUp.then((error) => {
      this.pending.forEach((call) => call.reject(new Error('the connection to the server was lost')));
      socket.close();
      return error;
    });
    socket.addEventListener('error', ({ error = new Error('the server cannot be reached') }) => giveUp(error as Error));
    socket.addEventListener('close', () => giveUp(new Error('the server closed the connection')));
    const inTime = <Answer>(answer: Promise<Answer>): Promise<Answer> => {
      const timer = setTimeout(() => giveUp(new Error('the server does not answer')), ANSWER_TIMEOUT_MS);
      return answer.finally(() => clearTimeout(timer));
    };

    try {
      await inTime(
        new Promise((resolve, reject) => {
          socket.addEventListener('open', resolve);
          void ended.then(reject);
        }),
      );
      this.identity = await inTime(this.call('auth', { token: this.options.token, name: this.options.name }));
      await inTime(Promise.all([...this.subscriptions.values()].map((renew) => renew())));
    } catch (error) {
      giveUp(error as Error);
      throw error;
    }
    // A cable that is pulled closes nothing.
    const heartbeat = setInterval(() => void inTime(this.call('auth')).catch(() => undefined), HEARTBEAT_MS);
    void ended.then(() => {
      clearInterval(heartbeat);
      this.emit('disconnected');
      this.reconnect(FIRST_RETRY_MS);
    });
  }

  private reconnect(afterMs: number): void {
    if (this.isClosed || this.options.reconnect === false) return;
    this.retry = setTimeout(() => {
      this.open().then(
        () => this.emit('reconnected'),
        (error: Error) => {
          if (error instanceof RpcError) this.emit('refused', error);
          this.reconnect(Math.min(LONGEST_RETRY_MS, 2 * afterMs));
        },
      );
    }, afterMs);
  }

  private receive(data: string | ArrayBuffer): void {
    const bytes = typeof data === 'string' ? data : new Uint8Array(data);
    const { id, result, error, method, params } = decodeMessage(bytes, this.encoding) as Incoming;
    if (method === 'stream.data') this.emit('data', params as StreamData);
    if (method === 'event') this.emit('event', params as ServerEvent);
    const call = this.pending.get(id ?? 0);
    if (error) call?.reject(new RpcError(error.code, error.message));
    else call?.resolve(result);
  }
}
