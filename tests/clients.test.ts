// Many clients at once, and the clients that the package offers.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { Client, type PolicyEntry, type ServerEvent, type StreamData } from '../src/protocol/index.js';
import { serveBench, UNTRAINED, WAITING } from './support/bench.js';
import { pclb, pclbJson, TINY } from './support/pclb.js';
import { serveForTest, stopServer } from './support/server.js';

it('has one operator in control, whom another must displace openly, though any may open the loop', async () => {
  const bench = await serveBench([UNTRAINED]);
  const [other, watcher] = [await bench.connect({ name: 'other' }), await bench.connect({ token: undefined })];
  const events: ServerEvent[] = [];
  watcher.on('event', (event) => events.push(event));
  await watcher.call('events.subscribe');

  await bench.call('config.set', { path: 'integrator.gain', value: 0.5 });
  await expect(other.call('controller.select', { name: 'integrator' })).rejects.toThrow('operator #1 is in control');
  await expect(other.call('control.take')).rejects.toThrow('is in control');
  expect(await other.call('loop.open')).toMatchObject({ loop: 'open', operator: 'operator #1' });
  await other.call('control.take', { force: true });
  await expect(bench.call('loop.close')).rejects.toThrow('other #2 is in control');
  other.close();
  await expect.poll(() => events.at(-1)).toMatchObject({ kind: 'control', operator: null });

  expect(events.filter(({ kind }) => kind !== 'control')).toMatchObject([
    { kind: 'change', client: 'operator #1', method: 'config.set', params: { value: 0.5 } },
    { kind: 'state', loop: 'open' },
    { kind: 'change', client: 'other #2', method: 'loop.open' },
    { kind: 'change', client: 'other #2', method: 'control.take' },
  ]);
  expect(bench.log).toContainEqual(expect.objectContaining({ client: 'other #2', method: 'loop.open' }));
});

it('gives a viewer that has stalled the newest frame, and no backlog', async () => {
  const bench = await serveBench([UNTRAINED]);
  const socket = new WebSocket(new URL('/ws', bench.url));
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  socket.send(JSON.stringify({ jsonrpc: '2.0', method: 'stream.subscribe', params: { name: 'command', maxHz: 200 } }));
  await once(socket, 'message');
  socket.pause();
  const { frame } = await bench.after(500);
  const frames: number[] = [];
  socket.on('message', (bytes: Buffer) => frames.push((JSON.parse(String(bytes)).params as StreamData).frame)).resume();
  await expect.poll(() => frames.at(-1)).toBeGreaterThanOrEqual(frame);
  expect(frames.filter((seen) => seen < frame).length).toBeLessThanOrEqual(2);
});

it('reconnects to a restarted server, with its token and its subscription', async () => {
  const first = await serveForTest();
  const client = await Client.connect(first.url, { token: first.token });
  onTestFinished(() => client.close());
  await client.call('stream.subscribe', { name: 'command' });
  await Promise.all([once(client, 'disconnected'), stopServer(first)]);
  await expect(client.call('loop.close')).rejects.toThrow('not connected');
  await Promise.all([
    once(client, 'reconnected'),
    serveForTest({ data: first.data, args: ['--port', new URL(first.url).port] }),
  ]);
  await once(client, 'data');
  expect((await client.call('loop.open')).loop).toBe('open');
});

it('moves files, and reads lists and text as people type them, on the command line', async () => {
  const { url, data, operator, until } = await serveForTest({ set: [WAITING] });
  const { policy } = await until((status) => status.policy !== null && !status.operation);
  const [at, file] = [['--url', url, '--data', data], join(data, 'mine.safetensors')];
  await pclbJson('policy', 'export', policy!, file, ...at);
  expect(await pclbJson<PolicyEntry>('policy', 'import', file, '--label', 'é', ...at)).toMatchObject({
    id: policy,
    label: 'é',
  });
  expect(await pclb('policy', 'import', TINY, ...at)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`${TINY}: it is neither safetensors`),
  });
  const saved = readFileSync(file);
  expect((await pclb('policy', 'export', '000000000000', file, ...at)).code).toBe(2);
  expect(readFileSync(file)).toEqual(saved);

  await operator.call('control.take');
  const record = ['ctl', 'recording.start', 'streams=command,action', 'frames=10', 'label=2027', ...at];
  expect(await pclb(...record)).toMatchObject({ code: 1, stderr: expect.stringContaining('--take-over') });
  expect(await pclbJson(...record, '--take-over')).toMatchObject({ streams: ['command', 'action'], label: '2027' });
});
