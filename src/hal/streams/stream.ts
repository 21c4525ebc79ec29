// One open ImageStreamIO stream. Header and pixels go through positional reads and writes, not the mapping: an older
// writer truncates the file when it restarts, and touching a mapping then would kill the process.
import { closeSync, constants, existsSync, fstatSync, openSync, readSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { sizeOf } from '../../compute/index.js';
import { isAlive } from '../libc.js';
import { AT, type Header, HEADER_BYTES, parseHeader } from './header.js';
import { CLOCKS, Semaphores, timeOn } from './semaphores.js';

export const ENDING = '.im.shm';
const [BUSY, IDLE] = [Uint8Array.of(1), Uint8Array.of(0)];

/** As the library chooses it. */
export function streamDirectory(given = ''): string {
  return given || [process.env.MILK_SHM_DIR, '/milk/shm'].find((path) => path && existsSync(path)) || '/tmp';
}

export const streamPath = (directory: string, name: string): string => join(streamDirectory(directory), name + ENDING);

const countIn = (header: Buffer, at: number): number => header.readUInt32LE(at) + 2 ** 32 * header.readUInt32LE(at + 4);

export class Stream {
  readonly header: Header;
  /** Of the frame that was last read or written: its number, and the nanoseconds of its time stamp or NaN. */
  readonly last = { count: -1, nanoseconds: NaN };
  private readonly file: number;
  private readonly inode: number;
  /** The header as it was on opening, and as it was last read. */
  private readonly original = Buffer.alloc(HEADER_BYTES);
  private readonly latest = Buffer.alloc(HEADER_BYTES);
  private readonly semaphores: Semaphores | undefined;
  private frame: InstanceType<Header['type']> | undefined;
  private claimed: number | undefined;

  /** To `inspect` is to write nothing at all. Such a stream can be read, but not waited for. */
  constructor(
    readonly path: string,
    purpose: 'inspect' | 'use',
  ) {
    try {
      // Without O_NONBLOCK a named pipe in its place would hold the thread for ever.
      this.file = openSync(path, (purpose === 'use' ? constants.O_RDWR : constants.O_RDONLY) | constants.O_NONBLOCK);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw this.failure(
        code === 'ENOENT'
          ? 'is missing; start its writer, or check its name and MILK_SHM_DIR'
          : `cannot be opened (${code}); a client must be allowed to read and write it`,
      );
    }
    try {
      const status = fstatSync(this.file);
      if (!status.isFile()) throw new Error('is not a file');
      this.inode = status.ino;
      this.header = parseHeader(this.original.subarray(0, readSync(this.file, this.original, 0, HEADER_BYTES, 0)));
      if (this.header.fileBytes !== status.size) {
        throw new Error(
          `has ${status.size} bytes where its header needs ${this.header.fileBytes}; it was resized, or its writer was built with WRITEHISTORY or DAO_COMPAT`,
        );
      }
      if (purpose === 'inspect') return;

      this.semaphores = new Semaphores(this.file, path, this.header);
    } catch (error) {
      closeSync(this.file);
      throw this.failure((error as Error).message);
    }
  }

  get length(): number {
    return sizeOf(this.header.shape);
  }

  get isCurrent(): boolean {
    return statSync(this.path, { throwIfNoEntry: false })?.ino === this.inode;
  }

  /** Frames ever published. */
  count(): number {
    const isWhole = readSync(this.file, this.latest, 0, HEADER_BYTES, 0) === HEADER_BYTES;
    const { latest, original } = this;
    const isSame = isWhole && latest.compare(original, AT.axes, AT.created + 16, AT.axes, AT.created + 16) === 0;
    if (!isSame) throw this.failure('was created anew, as when its writer restarts');
    return countIn(latest, AT.count);
  }

  /** A newer writer makes a new file, and leaves this one to its readers without a word. */
  requireCurrent(): void {
    const found = statSync(this.path, { throwIfNoEntry: false });
    if (found?.ino !== this.inode)
      throw this.failure(found ? 'was replaced, as when its writer restarts' : 'was removed');
    if (found.size !== this.header.fileBytes) throw this.failure('was resized');
  }

  /** Copies the newest frame. False if a write got in the way, and then `into` is as it was. */
  read(into: Float32Array): boolean {
    const { latest, file } = this;
    const frame = this.frameBuffer();
    const count = this.count();
    if (latest[AT.writing]) return false;
    const slice = countIn(latest, AT.slice) % this.header.slices;
    readSync(file, frame, 0, frame.byteLength, HEADER_BYTES + slice * frame.byteLength);
    // The flag first: a write that ends between the two reads has raised the count by then.
    readSync(file, latest, AT.writing, 1, AT.writing);
    if (latest[AT.writing] || this.count() !== count) return false;
    if (frame instanceof BigInt64Array || frame instanceof BigUint64Array) into.set(Array.from(frame, Number));
    else into.set(frame);
    this.last.count = count;
    this.last.nanoseconds = countIn(latest, AT.written) === 0 ? NaN : latest.readUInt32LE(AT.written + 8);
    return true;
  }

  /** The stream must be float32 or float64, and no ring. */
  write(values: Float32Array): void {
    const { latest, file } = this;
    const frame = this.frameBuffer() as Float32Array;
    this.last.count = this.count() + 1;
    frame.set(values);
    writeSync(file, BUSY, 0, 1, AT.writing);
    writeSync(file, frame, 0, frame.byteLength, HEADER_BYTES);
    const now = timeOn(CLOCKS.tai);
    for (const at of [AT.acquired, AT.written]) now.copy(latest, at);
    writeSync(file, latest, AT.acquired, 32, AT.acquired);
    latest.writeBigUInt64LE(BigInt(this.last.count), AT.count);
    writeSync(file, latest, AT.count, 8, AT.count);
    writeSync(file, IDLE, 0, 1, AT.writing);
    this.mappedSemaphores().postAll();
  }

  /** Blocks until there is a post since the last `drain`, on a semaphore that no living reader has. False on a timeout. */
  wait(timeoutMs: number): boolean {
    return this.semaphores!.wait((this.claimed ??= this.claim()), timeoutMs);
  }

  /** Forgets posts for frames that have been passed over. */
  drain(): void {
    this.mappedSemaphores().drain((this.claimed ??= this.claim()));
  }

  initialiseSemaphores(): void {
    this.semaphores!.initialise();
  }

  close(): void {
    const { claimed } = this;
    if (claimed !== undefined && this.readers()[claimed] === process.pid) this.setReader(claimed, -1);
    this.semaphores?.close();
    closeSync(this.file);
  }

  failure(problem: string): Error {
    return new Error(`stream ${this.path} ${problem}`);
  }

  private mappedSemaphores(): Semaphores {
    if (readSync(this.file, this.latest, 0, 1, this.header.fileBytes - 1) === 0)
      throw this.failure('was cut short, as when its writer restarts');
    return this.semaphores!;
  }

  private frameBuffer(): NonNullable<Stream['frame']> {
    return (this.frame ??= new this.header.type(this.length));
  }

  /** From the last down, since other readers like to take a low one without claiming it. */
  private claim(): number {
    const index = this.readers().findLastIndex((pid) => pid === process.pid || !isAlive(pid));
    if (index < 0) throw this.failure('has no free semaphore; stop one of its readers');
    this.setReader(index, process.pid);
    return index;
  }

  private readers(): Int32Array {
    const pids = new Int32Array(this.header.semaphores);
    readSync(this.file, pids, 0, pids.byteLength, this.header.readersAt);
    return pids;
  }

  private setReader(index: number, pid: number): void {
    writeSync(this.file, Int32Array.of(pid), 0, 4, this.header.readersAt + 4 * index);
  }
}
