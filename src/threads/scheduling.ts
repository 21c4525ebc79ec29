// How a thread asks Linux to be scheduled, and what it was given. Elsewhere these calls would change the whole process, so none is made.
import { readdirSync } from 'node:fs';
import { getPriority } from 'node:os';
import { libc } from '../hal/index.js';

const SCHED_OTHER = 0;
const SCHED_FIFO = 1;
const SCHED_IDLE = 5;
// Keeps threads that this one starts from inheriting its priority.
const SCHED_RESET_ON_FORK = 0x40000000;
const [PR_SET_TIMERSLACK, PR_GET_TIMERSLACK] = [29, 30];
const PRIO_PROCESS = 0;
// glibc has a wrapper only from 2.41 on.
const SYS_SCHED_SETATTR = process.arch === 'x64' ? 314 : 274;
const SHORT_SLICE_NS = 500_000;
const LOWEST_NICE = 19;
const CORE_MASK_BYTES = 128;

const setScheduler = libc?.func('int sched_setscheduler(int thread, int policy, const int *priority)');
const getScheduler = libc?.func('int sched_getscheduler(int thread)');
const setAffinity = libc?.func('int sched_setaffinity(int thread, size_t bytes, const void *mask)');
const getAffinity = libc?.func('int sched_getaffinity(int thread, size_t bytes, _Out_ void *mask)');
const setpriority = libc?.func('int setpriority(int which, int thread, int nice)');
const syscall = libc?.func('long syscall(long number, long thread, const void *attributes, long flags)');
const gettid = libc?.func('int gettid()');
const prctl = libc?.func('int prctl(int option, unsigned long value, unsigned long, unsigned long, unsigned long)');

const policyOf = (thread: number): number => Number(getScheduler?.(thread)) & ~SCHED_RESET_ON_FORK;

export type Scheduling = 'realtime' | 'normal';

/** Real-time priority needs CAP_SYS_NICE or an rtprio limit. Precise timers need nothing. */
export function scheduleOnTime(priority: number): Scheduling {
  prctl?.(PR_SET_TIMERSLACK, 1, 0, 0, 0);
  if (setScheduler?.(0, SCHED_FIFO | SCHED_RESET_ON_FORK, [priority]) === 0) return 'realtime';
  // From Linux 6.12 on, a thread that asks for a short slice pre-empts others when it wakes. This is a `sched_attr`.
  const attributes = Int32Array.of(48, 0, 0, 0, getPriority(), 0, SHORT_SLICE_NS, 0, 0, 0, 0, 0);
  syscall?.(SYS_SCHED_SETATTR, 0, attributes, 0);
  return 'normal';
}

/** Thread 0 is the caller. */
export function scheduleNormally(thread = 0): void {
  setScheduler?.(thread, SCHED_OTHER | SCHED_RESET_ON_FORK, [0]);
}

export const ownThread = (): number => Number(gettid?.() ?? 0);

/** The thread runs only when no other wants the core. */
export function scheduleInBackground(): void {
  setScheduler?.(0, SCHED_IDLE, [0]);
}

export const isInBackground = (thread: number): boolean => policyOf(thread) === SCHED_IDLE;

export function presentThreads(): number[] {
  return libc ? readdirSync('/proc/self/task').map(Number) : [];
}

/** A loop that may not rise above the process's other threads can still have them step below it. */
export function lowerPriority(threads: number[]): void {
  for (const thread of threads) setpriority?.(PRIO_PROCESS, thread, LOWEST_NICE);
}

/** Threads that these start later inherit it. Thread 0 is the caller. */
export function confine(threads: number[], cores: number[]): void {
  const mask = new Uint8Array(CORE_MASK_BYTES);
  for (const core of cores) mask[core >> 3] |= 1 << (core % 8);
  for (const thread of threads) setAffinity?.(thread, mask.length, mask);
}

/** Of the calling thread. Empty where that cannot be asked. */
export function allowedCores(): number[] {
  const mask = new Uint8Array(CORE_MASK_BYTES);
  getAffinity?.(0, mask.length, mask);
  return Array.from({ length: 8 * mask.length }, (_, core) => core).filter(
    (core) => mask[core >> 3] & (1 << (core % 8)),
  );
}

/** Read back from the kernel, for the calling thread. */
export function schedulingInEffect(): {
  priority: Scheduling | 'background';
  nice: number;
  cores: number[];
  timerSlackNs: number | null;
} {
  const policy = policyOf(0);
  return {
    priority: policy === SCHED_FIFO ? 'realtime' : policy === SCHED_IDLE ? 'background' : 'normal',
    nice: getPriority(),
    cores: allowedCores(),
    timerSlackNs: (prctl?.(PR_GET_TIMERSLACK, 0, 0, 0, 0) as number | undefined) ?? null,
  };
}
