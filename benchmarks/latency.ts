// The latency, missed frames and Strehl ratio of a running server, from its metrics before and after a wait.
//   npx tsx benchmarks/latency.ts [SECONDS] [URL]
import { setTimeout as sleep } from 'node:timers/promises';
import { missedPercents } from '../src/cli/bench/missed.js';
import type { Status } from '../src/protocol/index.js';

const SAMPLE_S = 2;

const [seconds = '60', url = 'http://127.0.0.1:8470'] = process.argv.slice(2);
const status = async (): Promise<Status> => (await (await fetch(new URL('/api/status', url))).json()) as Status;

async function buckets(): Promise<{ upToUs: number; count: number }[]> {
  const text = await (await fetch(new URL('/metrics', url))).text();
  const lines = text.matchAll(/^pclb_loop_latency_seconds_bucket\{le="(.+)"\} (\d+)$/gm);
  return [...lines].map(([, limit, count]) => ({ upToUs: 1e6 * (Number(limit) || Infinity), count: Number(count) }));
}

const [first, before, samples] = [await status(), await buckets(), [] as Status[]];
while (SAMPLE_S * samples.length < Number(seconds)) samples.push(await sleep(1000 * SAMPLE_S).then(status));
const counts = (await buckets()).map(({ count }, index) => count - before[index].count);
const last = samples[samples.length - 1];

function quantileUs(share: number): number {
  const rank = share * counts[counts.length - 1];
  const index = counts.findIndex((count) => count >= rank);
  const [low, below] = index > 0 ? [before[index - 1].upToUs, counts[index - 1]] : [0, 0];
  return Math.round(low + ((before[index].upToUs - low) * (rank - below)) / (counts[index] - below));
}

console.log(
  JSON.stringify({
    latencyUs: [0.5, 0.99, 0.999].map(quantileUs),
    frames: last.frame - first.frame,
    ...missedPercents(first, last),
    swaps: last.training.swaps - first.training.swaps,
    strehl: samples.reduce((sum, { strehl }) => sum + (strehl ?? NaN), 0) / samples.length,
  }),
);
