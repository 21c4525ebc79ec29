import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import * as fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { block } from '../libc.js';
import { hardwareSettings } from '../settings.js';
import { Conventions } from './conventions.js';
import { createStream } from './create.js';
import { StreamCamera, StreamMirror } from './driver.js';
import { AT, HEADER_BYTES, parseHeader } from './header.js';
import { Stream } from './stream.js';
import { emptyFolder } from '../../../tests/support/folders.js';
import { bench } from '../../../tests/support/tiny.js';

const sample = (name: string): string =>
  join(import.meta.dirname, '../../../tests/reference/streams', `${name}.im.shm`);
const grid = (height: number, width: number, first: number): number[] =>
  Array.from({ length: height * width }, (_, cell) => first + 10 * Math.floor(cell / width) + (cell % width));

function opened<Resource extends { close(): void }>(resource: Resource): Resource {
  onTestFinished(() => resource.close());
  return resource;
}

function newest(stream: Stream): number[] {
  const values = new Float32Array(stream.length);
  expect(stream.read(values)).toBe(true);
  return [...values];
}

describe('a stream that the library wrote', () => {
  it.each([
    ['wfs_u16', [4, 6], 3, grid(4, 6, 3000), 1168],
    ['v1.04/wfs_u16', [4, 6], 3, grid(4, 6, 3000), 816],
    ['v1.05/wfs_u16', [3, 7], 3, grid(3, 7, 90), 2762],
    ['dm_f32', [5], 12, [-0.25, -0.125, 0, 0.125, 0.25], 760],
    ['ring_f32', [2, 3], 6, grid(2, 3, 600.5), 832],
    ['cb_f32', [2, 3], 4, [40, 41, 42, 43, 44, 45], 760],
  ])('%s has its known values', (name, shape, count, values, readersAt) => {
    const stream = opened(new Stream(sample(name), 'inspect'));
    expect([stream.header.shape, stream.count(), newest(stream), stream.header.readersAt]).toEqual([
      shape,
      count,
      values,
      readersAt,
    ]);
  });

  it('has a header that, however damaged, is read or refused with a reason', async () => {
    const header = readFileSync(sample('ring_f32')).subarray(0, HEADER_BYTES);
    await fc.assert(
      fc.property(
        fc.array(fc.tuple(fc.nat(HEADER_BYTES - 1), fc.nat(255))),
        fc.nat(2 * HEADER_BYTES),
        (changes, length) => {
          const damaged = Buffer.from(header);
          for (const [at, byte] of changes) damaged[at] = byte;
          try {
            return parseHeader(damaged.subarray(0, length)).fileBytes >= HEADER_BYTES;
          } catch (error) {
            return /^(is|has) /.test((error as Error).message);
          }
        },
      ),
    );
  });
});

describe('the driver', () => {
  function setUp(settings: object = {}) {
    const hardware = hardwareSettings.parse({ directory: emptyFolder(), ...settings });
    const conventions = new Conventions(hardware, { ...bench, camera: { ...bench.camera, shape: [2, 3] } });
    const serve = (role: 'frameStream' | 'commandStream'): Stream =>
      opened(createStream(conventions.pathOf(role), conventions.shapes[role]));
    return {
      conventions,
      serve,
      path: conventions.pathOf('frameStream'),
      camera: opened(new StreamCamera(conventions, 0)),
    };
  }
  const SIX = Float32Array.of(1, 2, 3, 4, 5, 6);

  it('transposes and negates, takes the newest frame, and numbers frames by their count', () => {
    const { serve, camera } = setUp({ transpose: true, frameScale: -1 });
    const writer = serve('frameStream');
    writer.write(SIX);
    expect(camera.next(1)).toBeUndefined();
    writer.write(SIX);
    expect(camera.next(1)).toMatchObject({ number: 0, pixels: Float32Array.of(-1, -3, -5, -2, -4, -6) });
    for (let frame = 0; frame < 25; frame++) writer.write(SIX);
    expect([camera.isOverdue(), camera.next(1)?.number, camera.isOverdue(), camera.next(1)]).toEqual([
      true,
      25,
      false,
      undefined,
    ]);
  });

  const patched = (change: (file: Buffer) => Buffer | void) => (path: string) => {
    const file = readFileSync(sample('cb_f32'));
    writeFileSync(path, change(file) ?? file);
  };
  it.each<[string, (path: string) => void]>([
    ['is missing', () => undefined],
    ['is still being created', (path) => writeFileSync(path, Buffer.alloc(2000))],
    ['is not an ImageStreamIO file', patched((file) => file.fill('wfs_image', 0, 32))],
    ['has struct version 1.02', patched((file) => void file.write('1.02'))],
    ['was resized, or its writer was built with', patched((file) => Buffer.concat([file, Buffer.alloc(16)]))],
    ['is in the memory of GPU 1', patched((file) => file.fill(1, AT.location, AT.location + 1).subarray(0, -24))],
    ['holds 4 × 6 values, where this bench needs 2 × 3', (path) => copyFileSync(sample('wfs_u16'), path)],
    ['lacks its semaphores', (path) => copyFileSync(sample('v1.04/wfs_u16'), path)],
  ])('says that a stream %s', (problem, prepare) => {
    const { camera, path } = setUp();
    prepare(path);
    expect(() => camera.next(1)).toThrow(problem);
  });

  it.each<[string, (path: string) => void]>([
    ['was removed', () => undefined],
    ['was replaced', (path) => copyFileSync(sample('cb_f32'), path)],
  ])('says that a stream %s, and goes on with the next', (problem, follow) => {
    const { serve, camera, path } = setUp();
    const first = serve('frameStream');
    camera.next(1);
    first.write(SIX);
    expect(camera.next(1)?.number).toBe(0);
    rmSync(path);
    follow(path);
    block(110);
    expect(() => camera.next(1)).toThrow(problem);
    rmSync(path, { force: true });
    const second = serve('frameStream');
    block(110);
    camera.next(1);
    second.write(SIX);
    expect(camera.next(1)?.number).toBe(1);
  });

  it('survives a file that is truncated while it waits', () => {
    const { serve, camera, path } = setUp();
    serve('frameStream');

    const truncating = `setTimeout(() => require('node:fs').truncateSync(process.argv[1]), 100)`;
    spawn(process.execPath, ['-e', truncating, path]);
    expect(() => {
      for (;;) camera.next(50);
    }).toThrow(/cut short|resized|created anew/);
  });

  it("leaves a living reader's semaphore alone, and gives its own back", () => {
    const { serve, camera, path } = setUp();
    const { readersAt } = serve('frameStream').header;
    const file = readFileSync(path);
    file.writeInt32LE(process.ppid, readersAt + 36);
    writeFileSync(path, file, { flag: 'r+' });
    const lastTwo = (): number[] => [32, 36].map((offset) => readFileSync(path).readInt32LE(readersAt + offset));
    camera.next(1);
    expect(lastTwo()).toEqual([process.pid, process.ppid]);
    camera.close();
    expect(lastTwo()).toEqual([-1, process.ppid]);
  });

  it('holds commands back, lets the last out at the end, and gives way to another writer', () => {
    const { serve, conventions } = setUp({ heldFrames: 1 });
    const [peer, mirror] = [serve('commandStream'), new StreamMirror(conventions, bench)];
    const send = (value: number, frame: number): number => {
      mirror.write(new Float32Array(81).fill(value), frame);
      return newest(peer)[0];
    };
    mirror.acquire();
    expect([send(1, 0), send(2, 1), send(3, 1), send(4, 2)]).toEqual([0, 1, 3, 3]);
    mirror.release();
    expect([newest(peer)[0], mirror.acquire()[conventions.cells[0]]]).toEqual([4, 4]);
    peer.write(new Float32Array(peer.length));
    expect(() => [send(5, 3), send(6, 4)]).toThrow('written by another process');
  });

  it('is never emulated over a stream that may be real, or that is being served', () => {
    const { serve, path } = setUp();
    copyFileSync(sample('cb_f32'), path);
    expect(() => serve('frameStream')).toThrow("may be a real bench's");
    serve('commandStream');
    expect(() => serve('commandStream')).toThrow('is being served');
  });
});

it('wakes on a write from another thread, and never gives a torn frame', async () => {
  const [frames, length] = [20_000, 4096];
  const reader = opened(createStream(join(emptyFolder(), 'busy.im.shm'), [length]));
  const writer = `
    const { path, frames, length, module } = require('node:worker_threads').workerData;
    import(module).then(({ Stream }) => {
      const [stream, values] = [new Stream(path, 'use'), new Float32Array(length)];
      for (let count = 1; count <= frames; count++) stream.write(values.fill(count));
    });`;
  const module = new URL('../../../dist/hal/index.js', import.meta.url).href;
  await once(new Worker(writer, { eval: true, workerData: { path: reader.path, frames, length, module } }), 'online');
  expect(reader.wait(30_000)).toBe(true);
  const values = new Float32Array(length);
  let torn = 0;
  while (reader.last.count < frames)
    if (reader.read(values) && values.some((value) => value !== reader.last.count)) torn++;
  expect(torn).toBe(0);
});
