// A running server under a night's load: training, a recording of every stream, and 20 viewers, one of them stalled.
//   npx tsx benchmarks/soak.ts [SECONDS] [URL] [DATA]
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { missedPercents } from '../src/cli/bench/missed.js';
import { findToken } from '../src/cli/token.js';
import { Client } from '../src/protocol/index.js';
import { EmptyLoop } from '../src/system/index.js';

const VIEWERS = 20;
const SAMPLES = 10;
const STREAMS = [
  { name: 'sensor', maxHz: 10 },
  { name: 'command', maxHz: 10 },
] as const;

const [seconds = '600', url = 'http://127.0.0.1:8470', data = 'pclb-data'] = process.argv.slice(2);
const operator = await Client.connect(url, { token: findToken(data), name: 'soak' });
const viewers = await Promise.all(Array.from({ length: VIEWERS - 1 }, () => Client.connect(url)));
const stalled = new WebSocket(new URL('/ws', url));
await once(stalled, 'open');
let arraysSeen = 0;
for (const viewer of viewers) viewer.on('data', () => arraysSeen++);
for (const params of STREAMS) {
  await Promise.all(viewers.map((viewer) => viewer.call('stream.subscribe', params)));
  stalled.send(JSON.stringify({ jsonrpc: '2.0', method: 'stream.subscribe', params }));
}
stalled.pause();

const { id } = await operator.call('recording.start', { label: 'soak' });
const { value: frameRateHz } = await operator.call('config.get', { path: 'bench.frameRateHz' });
await using emptyLoop = new EmptyLoop();
const before = await operator.call('status');
const empty = emptyLoop.run(Number(frameRateHz), Number(seconds));
const samples = [];
for (let sample = 0; sample < SAMPLES; sample++) {
  await sleep((1000 * Number(seconds)) / SAMPLES);
  const metrics = await (await fetch(new URL('/metrics', url))).text();
  samples.push({
    memoryMiB: Math.round(Number(/^pclb_memory_bytes (\d+)/m.exec(metrics)![1]) / 2 ** 20),
    ...(await operator.call('status')),
  });
}
const after = samples[SAMPLES - 1];
const { frames, lost, bytes } = await operator.call('recording.stop');
await operator.call('recording.delete', { id });
const figures = {
  frames: after.frame - before.frame,
  ...missedPercents(before, after),
  emptyLoopMissedPercent: 100 * (await empty).missedShare,
  swaps: after.training.swaps - before.training.swaps,
  recorded: { frames, lost, MiB: Math.round(bytes / 2 ** 20) },
  arraysSeen,
  memoryMiB: samples.map(({ memoryMiB }) => memoryMiB).join(' '),
  strehl: samples.map(({ strehl }) => strehl?.toFixed(2)).join(' '),
};
console.log(JSON.stringify(figures));
stalled.terminate();
for (const client of [operator, ...viewers]) client.close();
