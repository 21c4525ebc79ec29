// Swaps between a running server's oldest and newest policy, in stretches that alternate with undisturbed ones.
// It stops the trainer, and leaves a policy pinned.
//   npx tsx benchmarks/swaps.ts [SWAPS] [URL] [DATA]
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { findToken } from '../src/cli/token.js';
import { mean, mixRows, norm } from '../src/compute/index.js';
import { Client } from '../src/protocol/index.js';
import { Recordings, Store } from '../src/store/index.js';

const STRETCHES = 10;

const [swaps = '500', url = 'http://127.0.0.1:8470', data = 'pclb-data'] = process.argv.slice(2);
const operator = await Client.connect(url, { token: findToken(data), name: 'swaps' });
await operator.call('trainer.stop');
const entries = await operator.call('policy.list');
if (entries.length < 2) throw new Error('let the trainer store a second policy first');
const pair = [entries[entries.length - 1].id, entries[0].id];

const { id } = await operator.call('recording.start', { streams: ['command'] });
const frameNow = async (): Promise<number> => (await operator.call('status')).frame;
const swapping: [first: number, last: number][] = [];
for (let stretch = 0, done = 0; stretch < STRETCHES; stretch++) {
  const [first, startMs] = [await frameNow(), performance.now()];
  for (; done < ((stretch + 1) * Number(swaps)) / STRETCHES; done++)
    await operator.call('policy.activate', { id: pair[done % 2], trial: false });
  swapping.push([first, await frameNow()]);
  await sleep(performance.now() - startMs);
}
await operator.call('recording.stop');

const recording = await new Recordings(new Store(data)).open(id);
const [rows, commands] = [await Readable.from(recording.rows()).toArray(), [...recording.arrays('command')]];
const { value: frameRateHz } = await operator.call('config.get', { path: 'bench.frameRateHz' });
const frames = rows.slice(1).map((row, last) => ({
  isSwap: row.POLICY !== rows[last].POLICY,
  isAmongSwaps: swapping.some(([first, end]) => Number(row.FRAME) > first && Number(row.FRAME) <= end),
  missed: Number(row.SKIPPED) + Number(row.LATE),
  slipped:
    (Number(row.TIME) - Number(rows[last].TIME)) * Number(frameRateHz) - (Number(row.FRAME) - Number(rows[last].FRAME)),
  step: norm(mixRows([commands[last + 1], commands[last]], [1, -1])),
}));
function summary(some: typeof frames): object {
  const steps = some.map(({ step }) => step);
  const [missed, slipped] = (['missed', 'slipped'] as const).map((count) =>
    Math.round(some.reduce((sum, frame) => sum + frame[count], 0)),
  );
  return {
    frames: some.length,
    missed,
    slipped,
    meanStep: mean(steps),
    largestStep: steps.reduce((a, b) => Math.max(a, b)),
  };
}
console.table({
  'first frame of a policy': summary(frames.filter(({ isSwap }) => isSwap)),
  'while swapping': summary(frames.filter(({ isAmongSwaps }) => isAmongSwaps)),
  undisturbed: summary(frames.filter(({ isAmongSwaps }) => !isAmongSwaps)),
});
await operator.call('recording.delete', { id });
operator.close();
