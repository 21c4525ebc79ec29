// A typed client for one connection.
import { EventEmitter, once } from 'node:events';
import { WebSocket } from 'ws';
import type { MethodName, ParamsIn, Result } from './methods.js';
import { decodeMessage, encodeMessage, type Encoding, RpcError, type StreamData } from './wire.js';

const HANDSHAKE_TIMEOUT_MS = 5000;

interface Incoming {
  id?: number;
  result?: unknown;
  error?: { code: number; message: string };
  method?: string;
  params?: StreamData;
}

export interface ClientOptions {
  token?: string;
  encoding?: Encoding;
}

export class Client extends EventEmitter<{ data: [StreamData] }> {
  private readonly pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  private nextId = 1;
  /** Rejects when the connection ends, whoever ends it. */
  readonly closed: Promise<never>;

  private constructor(
    private readonly socket: WebSocket,
    private readonly encoding: Encoding,
  ) {
    super();
    socket.on('message', (bytes: Buffer) => this.receive(bytes));
    socket.on('error', () => socket.terminate());
    this.closed = new Promise((_, reject) =>
      socket.on('close', () => reject(new Error('the server closed the connection'))),
    );
    this.closed.catch((error: Error) => this.pending.forEach((call) => call.reject(error)));
  }

  /** `url` is the server's, as in `http://127.0.0.1:8470`. */
  static async connect(url: string, { token, encoding = 'msgpack' }: ClientOptions = {}): Promise<Client> {
    const headers = token === undefined ? {} : { authorization: `Bearer ${token}` };
    const socket = new WebSocket(new URL('/ws', url), { headers, handshakeTimeout: HANDSHAKE_TIMEOUT_MS });
    await once(socket, 'open');
    return new Client(socket, encoding);
  }

  call<Name extends MethodName>(method: Name, params?: ParamsIn<Name>): Promise<Result<Name>> {
    const id = this.nextId++;
    return new Promise<unknown>((resolve, reject) => {
      this.pending.set(id, { resolve, reject });
      const request = encodeMessage({ jsonrpc: '2.0', id, method, params: params ?? {} }, this.encoding);
      this.socket.send(request, (error) => error && reject(error));
    }).finally(() => this.pending.delete(id)) as Promise<Result<Name>>;
  }

  close(): void {
    this.socket.close();
  }

  private receive(bytes: Buffer): void {
    const { id, result, error, method, params } = decodeMessage(bytes, this.encoding) as Incoming;
    if (method === 'stream.data' && params) this.emit('data', params);
    const call = this.pending.get(id ?? 0);
    if (error) call?.reject(new RpcError(error.code, error.message));
    else call?.resolve(result);
  }
}
