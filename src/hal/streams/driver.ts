// A bench behind ImageStreamIO streams. Each half lets go of a stream that fails, and opens it anew when next asked.
import {
  type BenchDescription,
  type DeformableMirror,
  type Frame,
  LostMirror,
  nowUs,
  type WavefrontCamera,
} from '../bench.js';
import { block } from '../libc.js';
import type { Conventions } from './conventions.js';
import { CLOCKS, timeOn } from './semaphores.js';
import type { Stream } from './stream.js';

// How often the path is looked at again, for a file that has been replaced or has come back.
const RECHECK_US = 100_000;
// The library's Python writer posts before it counts.
const SECOND_LOOK_MS = 0.05;
const LISTEN_MS = 100;

export class StreamCamera implements WavefrontCamera {
  private stream: Stream | undefined;
  private failure: unknown;
  private checkedUs = -Infinity;
  /** Frame numbers go on through a writer's restart, when its count does not. */
  private numberOfCountZero: number | undefined;
  private readonly raw: Float32Array;
  private readonly frame: Frame;

  constructor(
    private readonly conventions: Conventions,
    firstFrame: number,
  ) {
    this.raw = new Float32Array(conventions.pixels.length);
    this.frame = { number: firstFrame - 1, publishedUs: 0, pixels: this.raw.slice() };
  }

  next(timeoutMs: number): Frame | undefined {
    try {
      const stream = this.currentStream();
      const [seen, deadlineUs] = [stream.last.count, nowUs() + 1000 * timeoutMs];
      for (let isWoken = false; ;) {
        stream.drain();
        if (stream.count() !== seen && stream.read(this.raw)) break;
        const leftMs = (deadlineUs - nowUs()) / 1000;
        if (leftMs <= 0) return undefined;
        isWoken = stream.wait(isWoken ? Math.min(leftMs, SECOND_LOOK_MS) : leftMs);
      }
      if (stream.last.count < seen) throw stream.failure('has counted backwards, as when its writer restarts');
      return this.converted(stream.last);
    } catch (error) {
      this.close();
      throw (this.failure = error);
    }
  }

  isOverdue(): boolean {
    try {
      return this.stream!.count() > this.stream!.last.count;
    } catch {
      // The next wait reports it.
      return true;
    }
  }

  close(): void {
    this.stream?.close();
    this.stream = this.numberOfCountZero = undefined;
  }

  private currentStream(): Stream {
    if (nowUs() - this.checkedUs < RECHECK_US) {
      if (this.stream) return this.stream;
      throw this.failure;
    }
    this.checkedUs = nowUs();
    this.stream?.requireCurrent();
    if (this.stream) return this.stream;
    const stream = (this.stream = this.conventions.open('frameStream'));
    // What is there now may be hours old.
    stream.last.count = stream.count();
    return stream;
  }

  private converted({ count, nanoseconds }: Stream['last']): Frame {
    const { frame, raw } = this;
    const { pixels, settings } = this.conventions;
    for (let index = 0; index < raw.length; index++) frame.pixels[pixels[index]] = settings.frameScale * raw[index];
    frame.number = count + (this.numberOfCountZero ??= frame.number + 1 - count);
    // Writers stamp by TAI or by UTC, which differ by whole seconds, or not at all.
    const ageUs = ((timeOn(CLOCKS.realtime).readUInt32LE(8) - nanoseconds + 1e9) % 1e9) / 1000;
    frame.publishedUs = nowUs() - (ageUs < 500_000 ? ageUs : 0);
    return frame;
  }
}

export class StreamMirror implements DeformableMirror {
  private stream: Stream | undefined;
  private checkedUs = 0;
  private lastFrame = -1;
  /** Oldest first. */
  private held: Float32Array[] = [];
  private readonly cells: number;
  private readonly periodMs: number;

  constructor(
    private readonly conventions: Conventions,
    { mirror, frameRateHz }: BenchDescription,
  ) {
    this.cells = mirror.geometry.actuatorMap.length;
    this.periodMs = mirror.maxFrameStep ? 1000 / frameRateHz : 0;
  }

  acquire(): Float32Array {
    const stream = (this.stream = this.conventions.open('commandStream'));
    const values = new Float32Array(stream.length);
    const isRead = stream.read(values);
    block(LISTEN_MS);
    if (!isRead)
      throw stream.failure('is in the middle of a write; stop its other writer, or have the stream created again');
    this.requireSoleWriter(stream);
    const shape = new Float32Array(this.cells);
    this.conventions.cells.forEach((cell, index) => (shape[cell] = values[index]));
    return shape;
  }

  write(command: Float32Array, frame: number): void {
    const { cells, settings } = this.conventions;
    const values = new Float32Array(cells.length);
    for (let index = 0; index < cells.length; index++) values[index] = command[cells[index]];
    this.held.push(values);
    try {
      // Without frames nothing would push a held command out.
      this.sendAllBut(frame === this.lastFrame ? 0 : settings.heldFrames);
    } catch (error) {
      this.held = [];
      throw new LostMirror((error as Error).message, { cause: error });
    }
    this.lastFrame = frame;
  }

  release(): void {
    try {
      this.sendAllBut(0);
    } finally {
      this.stream?.close();
      [this.stream, this.held] = [undefined, []];
    }
  }

  /** Each in its turn, so that the mirror's steps are those that the guard allowed. */
  private sendAllBut(kept: number): void {
    while (this.held.length > kept) {
      this.send(this.held.shift()!);
      if (this.held.length > kept) block(this.periodMs);
    }
  }

  private send(values: Float32Array): void {
    const stream = this.stream!;
    this.requireSoleWriter(stream);
    stream.write(values);
    if (nowUs() - this.checkedUs < RECHECK_US) return;
    this.checkedUs = nowUs();
    stream.requireCurrent();
  }

  /** Nothing in the format keeps two writers apart. */
  private requireSoleWriter(stream: Stream): void {
    if (stream.count() !== stream.last.count)
      throw stream.failure('is being written by another process; stop that, or use a channel of your own');
  }
}
