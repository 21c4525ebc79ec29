// How long the kernel has run this process's background threads, and how long it has kept them waiting for a core.
import { readFileSync } from 'node:fs';
import { isInBackground, presentThreads } from './scheduling.js';

export interface ThreadTime {
  ranMs: number;
  /** A wait is added only when it ends. */
  waitedMs: number;
  wantsCore: boolean;
}

function timeOf(thread: number): [number, ThreadTime][] {
  const read = (name: string): string => readFileSync(`/proc/self/task/${thread}/${name}`, 'latin1');
  try {
    const [ranMs, waitedMs] = read('schedstat')
      .split(' ')
      .map((ns) => Number(ns) / 1e6);
    return [[thread, { ranMs, waitedMs, wantsCore: read('stat').includes(') R ') }]];
  } catch {
    // It has ended meanwhile, or this kernel keeps no such account.
    return [];
  }
}

/** By thread: the trainer, a twin, and their helpers. Empty but on Linux. */
export const backgroundTimes = (): Map<number, ThreadTime> =>
  new Map(presentThreads().filter(isInBackground).flatMap(timeOf));
