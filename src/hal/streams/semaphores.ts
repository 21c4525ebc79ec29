// A stream's POSIX semaphores. Writing their values to the file would wake nobody, so these go through libc.
import { basename, dirname } from 'node:path';
import koffi from 'koffi';
import { libc } from '../libc.js';
import { type Header, SEMAPHORE_BYTES } from './header.js';

const [READ_AND_WRITE, SHARED, MAP_FAILED] = [3, 1, -1];
// The library's own limit, so that a semaphore without a reader does not count up for ever.
const MOST_POSTS = 10;
const [SYS_FUTEX, FUTEX_WAIT, FUTEX_WAKE_OP] = [process.arch === 'x64' ? 202 : 98, 0, 5];
// glibc keeps a semaphore's value in one word and its waiters in the next.
const WAITERS_OFFSET = 4;
export const CLOCKS = { realtime: 0, tai: 11 };

// Addresses are plain numbers, which hold the 47 bits of user space.
const c = libc && {
  mmap: libc.func('long mmap(long, size_t, int, int, int, long)'),
  munmap: libc.func('int munmap(long, size_t)'),
  open: libc.func('long sem_open(const char *, int)'),
  close: libc.func('int sem_close(long)'),
  init: libc.func('int sem_init(long, int, unsigned int)'),
  post: libc.func('int sem_post(long)'),
  value: libc.func('int sem_getvalue(long, int *)'),
  tryWait: libc.func('int sem_trywait(long)'),
  futexWait: libc.func('long syscall(long, long, int, int, const void *)'),
  futexChange: libc.func('long syscall(long, long, int, int, long, long, int)'),
  clock: libc.func('int clock_gettime(int, void *)'),
};

const timespec = Buffer.alloc(16);
const value = new Int32Array(1);

/** Seconds and nanoseconds as C holds them, valid until the next call. */
export function timeOn(clock: number): Buffer {
  c!.clock(clock, timespec);
  return timespec;
}

function addAtomically(address: number, amount: number): void {
  const add = (1 << 28) | ((amount & 0xfff) << 12);
  c!.futexChange(SYS_FUTEX, address, FUTEX_WAKE_OP, 0, 0, address, add);
}

export class Semaphores {
  /** The last is the logger's. */
  private readonly addresses: number[];
  private readonly mapping: { address: number; bytes: number } | undefined;

  constructor(file: number, path: string, { semaphores: count, semaphoresAt, readersAt, name }: Header) {
    if (!c) throw new Error('can be used only on Linux');
    if (semaphoresAt === undefined) {
      const prefix = `${dirname(path).replaceAll('/', '.')}.`;
      const endings = [...Array.from({ length: count }, (_, index) => String(index).padStart(2, '0')), 'log'];
      const names = endings.map((ending) => `${name || basename(path, '.im.shm')}_sem${ending}`);
      // The second is for a writer whose directory ends in a slash.
      this.addresses = names.map((own) => Number(c.open(prefix + own, 0)) || Number(c.open(`${prefix}.${own}`, 0)));
      if (!this.addresses.slice(0, -1).includes(0)) return;
      this.close();
      throw new Error(
        `lacks its semaphores /dev/shm/sem.${prefix}${names[0]} and so on, or they are another user's; name the directory just as its writer does`,
      );
    }
    const address = Number(c.mmap(0, readersAt, READ_AND_WRITE, SHARED, file, 0));
    if (address === MAP_FAILED) throw new Error(`cannot be mapped (errno ${koffi.errno()})`);
    this.mapping = { address, bytes: readersAt };
    this.addresses = Array.from({ length: count + 1 }, (_, index) => address + semaphoresAt + SEMAPHORE_BYTES * index);
  }

  initialise(): void {
    for (const address of this.addresses) c!.init(address, SHARED, 0);
  }

  postAll(): void {
    for (const address of this.addresses) {
      if (address !== 0 && c!.value(address, value) === 0 && value[0] < MOST_POSTS) c!.post(address);
    }
  }

  drain(index: number): void {
    while (c!.tryWait(this.addresses[index]) === 0);
  }

  /**
   * Blocks the thread until there is a post, and leaves it there. False on a timeout.
   * `sem_timedwait` would kill the process if the file were truncated meanwhile, where the kernel just gives an error.
   */
  wait(index: number, timeoutMs: number): boolean {
    const address = this.addresses[index];
    timespec.fill(0).writeUInt32LE(Math.floor(timeoutMs / 1000));
    timespec.writeUInt32LE(Math.floor(1e6 * (timeoutMs % 1000)), 8);
    addAtomically(address + WAITERS_OFFSET, 1);
    const isWoken =
      c!.futexWait(SYS_FUTEX, address, FUTEX_WAIT, 0, timespec) === 0 || koffi.errno() === koffi.os.errno.EAGAIN;
    addAtomically(address + WAITERS_OFFSET, -1);
    return isWoken;
  }

  close(): void {
    if (this.mapping) c!.munmap(this.mapping.address, this.mapping.bytes);
    else for (const address of this.addresses) if (address !== 0) c!.close(address);
  }
}
