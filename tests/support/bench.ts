// A served tiny bench in the test's own process: driven over the protocol, and open to inspection.
import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import type { Config } from '../../src/config/index.js';
import { Client, type ClientOptions, fromWireArray, type Status, type StreamName } from '../../src/protocol/index.js';
import { listen } from '../../src/server/index.js';
import { Service } from '../../src/service/index.js';
import { Store } from '../../src/store/index.js';
import { preparedStore } from './folders.js';
import { tinyConfig } from './tiny.js';

export const TOKEN = 'test-token';

export const UNTRAINED = 'training.enabled=false';
export const WAITING = 'loop.autoStart=false';

export type Bench = Awaited<ReturnType<typeof serveBench>>;

export async function serveBench(set: string[] | Config = [], data = preparedStore()) {
  const log: Record<string, unknown>[] = [];
  const service = new Service(
    Array.isArray(set) ? tinyConfig(...set) : set,
    new Store(data),
    pino({}, { write: (line) => log.push(JSON.parse(line)) }),
  );
  const server = await listen(service, { host: '127.0.0.1', port: 0, token: TOKEN });
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopped ??= service.stop().then(() => server.close()));
  onTestFinished(stop);
  await service.start();

  async function connect(options: ClientOptions = {}): Promise<Client> {
    const connected = await Client.connect(server.url, { token: TOKEN, ...options });
    onTestFinished(() => connected.close());
    return connected;
  }
  const client = await connect({ name: 'operator' });
  const until = (isSo: (status: Status) => unknown): Promise<Status> =>
    vi.waitUntil(() => isSo(service.status()) && service.status(), {
      timeout: 60_000,
      interval: 10,
    }) as Promise<Status>;
  return {
    service,
    system: service.context.system,
    url: server.url,
    data,
    log,
    client,
    connect,
    until,
    stop,
    call: client.call.bind(client),
    read: async (name: StreamName): Promise<Float32Array> =>
      fromWireArray((await client.call('stream.read', { name })).array),
    after(frames: number): Promise<Status> {
      const from = service.status().frame;
      return until(({ frame }) => frame >= from + frames);
    },
    download: async (...request: Parameters<Client['download']>): Promise<Uint8Array> =>
      new Uint8Array(await (await client.download(...request)).arrayBuffer()),
  };
}

export const largest = (values: ArrayLike<number>): number => Math.max(...Array.from(values, Math.abs));
