import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, it, vi } from 'vitest';
import { readFits } from '../src/formats/index.js';
import type { ShadowScore } from '../src/rtc/index.js';
import { Recording } from '../src/store/index.js';
import { type Bench, serveBench, UNTRAINED } from './support/bench.js';
import { relativeError } from './support/numbers.js';
import { pclb, pclbJson, TINY } from './support/pclb.js';

async function recorded(bench: Bench, frames: number) {
  const { id } = await bench.call('recording.start', { frames });
  const entry = await bench.call('recording.wait', { id });
  const path = join(bench.data, 'export.fits');
  writeFileSync(path, await bench.download('recordings', id));
  return { entry, path };
}

const imageIn = (file: Uint8Array, name: string) => readFits(file).find(({ header }) => header.EXTNAME === name)!;

it("holds every frame once, across its pieces, with the loop's own values", async () => {
  const bench = await serveBench([UNTRAINED]);
  const { entry, path } = await recorded(bench, 1500);
  await bench.call('loop.open');
  expect(entry).toMatchObject({ frames: 1500, lost: 0, missed: 0, ending: 'it has all its frames' });
  const rows = await Readable.from((await Recording.open([path])).rows()).toArray();
  const first = Number(rows[0].FRAME);
  expect(rows.map(({ FRAME }) => FRAME)).toEqual(rows.map((_, index) => first + index));
  expect(rows[1499]).toMatchObject({
    CONTROLLER: 'policy',
    POLICY: bench.service.status().policy,
    TIME: expect.closeTo(Date.now() / 1000, -1.5),
  });
  const { shape, data } = imageIn(readFileSync(path), 'ACTION');
  expect([shape, data.slice(-81)]).toEqual([[1500, 9, 9], bench.system.loop.telemetry.copy(first + 1499, 'action')]);

  const commands = imageIn(await bench.download('recordings', entry.id, 'aot'), 'COMMANDS');
  const sent = imageIn(readFileSync(path), 'COMMAND')
    .data.slice(-81)
    .filter((_, cell) => bench.system.bench.mirror.geometry.actuatorMap[cell]);
  expect(
    relativeError(
      commands.data.slice(-sent.length),
      sent.map((units) => units * 1e-6),
    ),
  ).toBeLessThan(1e-6);
  await expect(
    bench.call('calibration.run').then(() => bench.call('calibration.delete', { id: entry.calibration! })),
  ).rejects.toThrow(`recording ${entry.id}`);
});

it('counts the records that a stalled disk loses', async () => {
  const bench = await serveBench([UNTRAINED]);
  const { recordings } = bench.service.context;
  const write = recordings.writePiece.bind(recordings);
  vi.spyOn(recordings, 'writePiece').mockImplementationOnce((...piece) =>
    bench.system.loop.call.passFrames(5000).then(() => write(...piece)),
  );
  const { entry, path } = await recorded(bench, 6500);
  const rows = await Readable.from((await Recording.open([path])).rows()).toArray();
  const gaps = rows.slice(1).map((row, index) => Number(row.FRAME) - Number(rows[index].FRAME) - 1);
  expect(rows.slice(1).map(({ LOST }) => LOST)).toEqual(gaps);
  expect([entry.lost > 0, entry.frames + entry.lost]).toEqual([true, 6500]);
  expect((await bench.call('status')).alarm?.message).toContain(`lost ${entry.lost} records`);
});

it('is replayed by the policy that made it exactly, and by another controller differently', async () => {
  const bench = await serveBench([UNTRAINED]);
  const { entry, path } = await recorded(bench, 400);
  const { policy } = await bench.call('status');
  await bench.stop();
  const store = ['--config', TINY, '--data', bench.data];
  const out = join(bench.data, 'actions.fits');
  const same = await pclbJson<ShadowScore>('replay', entry.id, '--policy', policy!, '--out', out, ...store);
  expect([same.frames > 380, same.differenceNm! < 0.01]).toEqual([true, true]);
  const [[replayed], original] = [readFits(readFileSync(out)), imageIn(readFileSync(path), 'ACTION')];
  expect(relativeError(replayed.data.slice(-81), original.data.slice(-81))).toBeLessThan(1e-4);
  expect((await pclbJson<ShadowScore>('replay', path, ...store)).differenceNm).toBeGreaterThan(10);
  expect((await pclb('replay', path, ...store, '--set', 'bench.delayFrames=3')).stderr).toContain('with delay 2');
  expect(await pclb('replay', out, ...store)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`${out}: this is not a pclb recording`),
  });
});

it('ends, with an alarm, before it eats the reserve of the disk', async () => {
  const bench = await serveBench([UNTRAINED]);
  const { id } = await bench.call('recording.start', { streams: ['command'] });
  await bench.call('config.set', { path: 'store.reserveMiB', value: 1e12 });
  expect((await bench.call('recording.wait', { id })).ending).toContain('store.reserveMiB');
  await expect(bench.call('recording.start')).rejects.toThrow('MiB free');
  expect(await bench.call('status')).toMatchObject({
    loop: 'closed',
    alarm: { message: expect.stringContaining('ended early') },
  });
});

it('is not started while the server stops', async () => {
  const bench = await serveBench([UNTRAINED]);
  const stopped = bench.stop();
  await expect(bench.call('recording.start')).rejects.toThrow(/shutting down|connection/);
  await stopped;
  expect(await bench.service.recordings.list()).toEqual([]);
});
