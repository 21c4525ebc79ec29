// What every backend must do behind the HAL.
import { describe, expect, it, onTestFinished } from 'vitest';
import { type Bench, type Frame, nowUs } from '../src/hal/index.js';
import { startBackend } from '../src/system/backend.js';
import { connect as connectTo } from '../src/system/connect.js';
import type { Backend } from '../src/system/index.js';
import { emulate, streamSettings } from './support/emulator.js';
import { relativeError, sum } from './support/numbers.js';
import { basis, CELLS, tinyConfig } from './support/tiny.js';

const WAIT_MS = 20_000;
const FLAT = new Float32Array(CELLS);
const TIP = basis.commands.slice(0, CELLS).map((value) => 0.1 * value);

let lastFrame = -1;

async function connect(kind: string, ...set: string[]): Promise<Bench & { backend: Backend }> {
  const where = kind === 'streams' ? streamSettings() : [`bench.clock=${kind}`];
  const settings = [...where, 'bench.frameRateHz=100', 'simulator.sensor.photonNoise=false', ...set];
  if (kind === 'streams') await emulate(settings);
  const backend = startBackend(tinyConfig(...settings), () => lastFrame);
  onTestFinished(() => backend.stop());
  const bench = await connectTo(backend.link);
  bench.mirror.acquire?.();
  lastFrame = -1;
  return { ...bench, backend };
}

/** Takes a frame and answers it. */
function step({ camera, mirror }: Bench, command = FLAT): Frame {
  const frame = structuredClone(camera.next(WAIT_MS)!);
  mirror.write(command, (lastFrame = frame.number));
  return frame;
}

function settled(bench: Bench, command: Float32Array, from = 0): Frame {
  const first = Math.max(from, step(bench, command).number + bench.description.delayFrames + 2);
  for (;;) {
    const frame = step(bench, command);
    if (frame.number >= first) return frame;
  }
}

describe.each(['lockstep', 'realtime', 'streams'])('the backend %s', (clock) => {
  it('delivers frames of the described shape, each once, with rising numbers and times', async () => {
    const bench = await connect(clock);
    const frames = Array.from({ length: 10 }, () => step(bench));
    const [height, width] = bench.description.camera.shape;
    expect(frames[0].pixels).toHaveLength(height * width);
    frames.slice(1).forEach((frame, index) => {
      expect(frame.number).toBeGreaterThan(frames[index].number);
      expect(frame.publishedUs).toBeGreaterThan(frames[index].publishedUs);
      expect(frame.publishedUs).toBeLessThan(nowUs());
    });
  });

  it('shows a command, and its removal', async () => {
    const bench = await connect(clock);
    const [before, poked, after] = [FLAT, TIP, FLAT].map((command) => settled(bench, command).pixels);
    expect(relativeError(poked, before)).toBeGreaterThan(0.05);
    expect(relativeError(after, before)).toBeLessThan(1e-6);
  });

  it('switches its source at the frame that it names', async () => {
    const bench = await connect(clock);
    const light = async (source: 'dark' | 'internal', magnitude?: number): Promise<number> =>
      sum(settled(bench, FLAT, await bench.backend.source!.select(source, magnitude)).pixels);
    expect(await light('dark')).toBe(0);
    expect((await light('internal', 0)) / (await light('internal', 5))).toBeCloseTo(100, 2);
  });
});

describe('in lockstep', () => {
  it.each([1, 2, 4])('a command first shows %i frames later', async (delay) => {
    const bench = await connect('lockstep', `bench.delayFrames=${delay}`);
    const frames = Array.from({ length: 6 }, () => step(bench, TIP).pixels);
    expect(frames.findIndex((pixels) => relativeError(pixels, frames[0]) > 0.01)).toBe(delay);
  });

  it('the camera times out until it is answered', async () => {
    const { camera } = await connect('lockstep');
    expect([camera.next(WAIT_MS)?.number, camera.next(WAIT_MS)?.number, camera.next(50)]).toEqual([0, 1, undefined]);
  });
});

it.each(['realtime', 'streams'])(
  'on %s a slow reader gets the newest frame, and the mirror keeps its shape meanwhile',
  async (kind) => {
    const bench = await connect(kind);
    const poked = settled(bench, TIP);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
    expect(bench.camera.isOverdue(poked)).toBe(true);
    const later = bench.camera.next(WAIT_MS)!;
    expect(later.number).toBeGreaterThan(poked.number + 2);
    expect(later.pixels).toEqual(poked.pixels);
  },
);
