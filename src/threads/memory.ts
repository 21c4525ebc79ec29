// Left to itself, V8 collects a thread's garbage about once a second, in the middle of a frame, and then takes
// milliseconds to free the thousands of tensors that have piled up. A little at a time fits in a frame's slack.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { isMainThread } from 'node:worker_threads';
import { libc, nowUs } from '../hal/index.js';

const FRAMES_BETWEEN = 40;

const [M_TRIM_THRESHOLD, M_MMAP_THRESHOLD] = [-1, -3];
const KEPT_BYTES = 2 ** 25;
const FLAGS = [
  '--expose-gc',
  // It pauses an otherwise quiet thread for several frames.
  '--no-memory-reducer',
  // Helper threads run at ordinary priority, and a real-time thread would wait for them.
  '--no-parallel-scavenge',
  '--no-concurrent-array-buffer-sweeping',
];

// For the whole process, before any worker starts.
if (isMainThread) {
  for (const flag of FLAGS) setFlagsFromString(flag);
  // Each buffer handed back to the kernel interrupts every core, and is paid for again in page faults.
  const mallopt = libc?.func('int mallopt(int option, int value)');
  for (const option of [M_TRIM_THRESHOLD, M_MMAP_THRESHOLD]) mallopt?.(option, KEPT_BYTES);
}

/** To be called in the slack of every frame. */
export function collectorInSlack(): () => number {
  // The main thread's own context is older than the flag.
  const collect = runInNewContext('gc') as NodeJS.GCFunction;
  let frames = 0;
  return () => {
    if (++frames % FRAMES_BETWEEN !== 0) return 0;
    const startUs = nowUs();
    collect({ type: 'minor' });
    return nowUs() - startUs;
  };
}
