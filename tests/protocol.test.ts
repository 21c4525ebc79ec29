import { on, once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import * as fc from 'fast-check';
import { pack, unpack } from 'msgpackr';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import {
  Client,
  ERROR_CODES,
  fromWireArray,
  type MethodName,
  methods,
  type Status,
  type StreamData,
} from '../src/protocol/index.js';
import { Access } from '../src/server/access.js';
import { pclb, pclbJson } from './support/pclb.js';
import { type Served, startServer, stopServer } from './support/server.js';

let served: Served;

beforeAll(async () => {
  served = await startServer({ set: ['simulator.sky.r0M=0.06'] });
  await served.until(({ loop }) => loop === 'closed');
});
afterAll(() => stopServer(served));

async function watcher(encoding?: 'json'): Promise<Client> {
  const client = await Client.connect(served.url, { encoding });
  onTestFinished(() => client.close());
  return client;
}

async function rawSocket(): Promise<WebSocket> {
  const socket = new WebSocket(new URL('/ws', served.url));
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  return socket;
}

async function exchange(socket: WebSocket, message: string | Uint8Array): Promise<Buffer> {
  socket.send(message);
  return ((await once(socket, 'message')) as [Buffer])[0];
}

async function statusCode(path: string, headers: Record<string, string>): Promise<number | undefined> {
  const [response] = (await once(get(served.url + path, { headers }), 'response')) as [IncomingMessage];
  return response.resume().statusCode;
}

async function strehlSoon(): Promise<number | null> {
  const from = (await served.operator.call('status')).frame;
  return (await served.until(({ frame }) => frame > from + 1000)).strehl;
}

describe('an operator', () => {
  it('loses the star with the integrator, and gets it back with the policy', async () => {
    const ctl = (...args: string[]): Promise<Status> =>
      pclbJson('ctl', '--url', served.url, '--data', served.data, ...args);
    expect(await ctl('controller.select', 'name=integrator')).toMatchObject({
      loop: 'closed',
      controller: 'integrator',
    });
    expect(await strehlSoon()).toBeLessThan(0.45);
    await ctl('controller.select', 'name=policy');
    expect(await strehlSoon()).toBeGreaterThan(0.6);
  });

  it.each([undefined, 'json' as const])(
    'opens the loop to a flat mirror, as a watcher sees in %s',
    async (encoding) => {
      const client = await watcher(encoding);
      const nextCommand = async (): Promise<Float32Array> => {
        const from = (await client.call('status')).frame;
        for (;;) {
          const [{ frame, array }] = (await once(client, 'data')) as [StreamData];
          if (frame > from) return fromWireArray(array);
        }
      };
      await client.call('stream.subscribe', { name: 'command', maxHz: 50 });
      expect((await nextCommand()).some((value) => value !== 0)).toBe(true);
      expect(await served.operator.call('loop.open')).toMatchObject({ loop: 'open' });
      expect((await nextCommand()).map(Math.abs)).toEqual(new Float32Array(81));
      expect(await served.operator.call('loop.close')).toMatchObject({ loop: 'closed' });
    },
  );

  it('is told the usage of a method that was called wrongly', async () => {
    const outcome = await pclb('ctl', '--url', served.url, '--data', served.data, 'controller.select', 'name=magic');
    expect(outcome).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('choose from integrator, policy'),
    });
  });
});

describe('access', () => {
  it('lets a watcher look but change nothing until it gives the token', async () => {
    const client = await watcher();
    expect((await client.call('status')).loop).toBe('closed');
    await expect(client.call('loop.close')).rejects.toMatchObject({ code: ERROR_CODES.unauthorised });
    await expect(client.call('auth', { token: 'guess' })).rejects.toMatchObject({ code: ERROR_CODES.unauthorised });
    await client.call('auth', { token: served.token });
    await served.operator.call('control.release');
    expect((await client.call('loop.close')).loop).toBe('closed');
  });

  it("refuses another site's page, by its Origin or its Host", async () => {
    expect(await statusCode('/api/status', { origin: served.url })).toBe(200);
    expect(await statusCode('/api/status', { origin: 'http://other.example' })).toBe(403);
    expect(await statusCode('/metrics', { host: 'other.example', origin: 'http://other.example' })).toBe(403);
    await expect(
      once(new WebSocket(new URL('/ws', served.url), { origin: 'http://other.example' }), 'open'),
    ).rejects.toThrow('403');
  });

  it('lets anyone watch only on loopback', () => {
    const hosts = ['127.0.0.1', 'localhost', '::1', '0.0.0.0', '::', '127.example', ''];
    expect(hosts.filter((host) => new Access('token', host).anyoneMayWatch)).toEqual(hosts.slice(0, 3));
  });
});

describe('a bad message', () => {
  it.each([
    ['{', ERROR_CODES.parse],
    ['[]', ERROR_CODES.invalidRequest],
    ['{"id":1,"method":"status"}', ERROR_CODES.invalidRequest],
    ['{"jsonrpc":"2.0","id":1,"method":"constructor"}', ERROR_CODES.unknownMethod],
    [
      '{"jsonrpc":"2.0","id":1,"method":"stream.subscribe","params":{"name":"sensor","maxHz":0}}',
      ERROR_CODES.invalidParams,
    ],
  ])('%s gets error %i', async (message, code) => {
    expect(JSON.parse(String(await exchange(await rawSocket(), message)))).toMatchObject({
      jsonrpc: '2.0',
      error: { code },
    });
  });

  it('of random bytes gets an error, and the loop goes on', async () => {
    const socket = await rawSocket();
    await fc.assert(
      fc.property(fc.uint8Array({ minLength: 1 }), async (bytes) => (await exchange(socket, bytes)).includes('error')),
    );
    expect((await served.operator.call('status')).loop).toBe('closed');
  });

  it('for a known method, with any parameters, in either encoding and however damaged, is answered and is no internal error', async () => {
    const socket = await rawSocket();
    const calls = fc
      .constantFrom(...(Object.keys(methods) as MethodName[]).filter((name) => !name.endsWith('subscribe')))
      .chain((method) =>
        fc.record({
          jsonrpc: fc.constant('2.0'),
          id: fc.integer(),
          method: fc.constant(method),
          params: fc.oneof(
            fc.jsonValue(),
            fc.dictionary(fc.constantFrom('__proto__', ...Object.keys(methods[method].params.shape)), fc.jsonValue()),
          ),
        }),
      );
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 2 });
    await fc.assert(
      fc.property(calls, fc.boolean(), edits, async (call, isBinary, changes) => {
        const bytes = Buffer.from(isBinary ? pack(call) : JSON.stringify(call));
        for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
        // A message that has lost its id gets no answer, so a sound one follows.
        const answers = on(socket, 'message');
        socket.send(isBinary ? bytes : bytes.toString());
        socket.send(JSON.stringify({ jsonrpc: '2.0', id: 'last', method: 'status' }));
        for await (const [data, wasBinary] of answers) {
          const answer = wasBinary ? unpack(data) : JSON.parse(data);
          expect(answer.error?.code).not.toBe(ERROR_CODES.internal);
          if (answer.id === 'last') break;
        }
      }),
    );
  });

  it('over the size limit closes its own socket only', async () => {
    const socket = await rawSocket();
    socket.send(Buffer.alloc(1_000_000));
    await once(socket, 'close');
    expect((await served.operator.call('status')).loop).toBe('closed');
  });
});

it('keeps every stream coming to a client that answers only its latest ping', async () => {
  const socket = new WebSocket(new URL('/ws', served.url), { autoPong: false });
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  let latest: Buffer | undefined;
  const answering = setInterval(() => socket.pong(latest), 100);
  onTestFinished(() => clearInterval(answering));
  const counts = { sensor: 0, command: 0, action: 0 };
  socket.on('ping', (payload) => (latest = payload));
  socket.on('message', (data: Buffer) => counts[JSON.parse(String(data)).params.name as keyof typeof counts]++);
  for (const name of Object.keys(counts))
    socket.send(JSON.stringify({ jsonrpc: '2.0', method: 'stream.subscribe', params: { name, maxHz: 30 } }));
  await expect.poll(() => Math.min(...Object.values(counts)), { timeout: 20_000 }).toBeGreaterThan(8);
});

it('refuses a second server on its store', async () => {
  const { code, stderr } = await pclb('serve', '--data', served.data, '--port', '0');
  expect([code, stderr]).toEqual([2, expect.stringContaining('another server is using')]);
});

it('counts every frame in its metrics', async () => {
  const text = await (await fetch(`${served.url}/metrics`)).text();
  const valueOf = (name: string): number => Number(new RegExp(`^pclb_${name} (.+)$`, 'm').exec(text)?.[1]);
  expect(valueOf('frames_total')).toBeGreaterThan(0);
  expect(valueOf('loop_latency_seconds_count')).toBe(valueOf('frames_total'));
  expect([valueOf('frames_missed_total'), valueOf('loop_closed')]).toEqual([0, 1]);
  expect(valueOf('policy_swaps_total') + valueOf('strehl_ratio')).toBeGreaterThan(0);
  expect([await statusCode('/healthz', {}), await statusCode('/readyz', {})]).toEqual([200, 200]);
});
