// Left to itself, V8 collects a thread's garbage about once a second, in the middle of a frame, and then takes
// milliseconds to free the thousands of tensors that have piled up. A little at a time fits in a frame's slack.
import { setFlagsFromString } from 'node:v8';
import { nowUs } from '../../hal/index.js';

const FRAMES_BETWEEN = 40;

const FLAGS = [
  '--expose-gc',
  // It pauses an otherwise quiet thread for several frames.
  '--no-memory-reducer',
  // Helper threads run at ordinary priority, and a real-time thread would wait for them.
  '--no-parallel-scavenge',
  '--no-concurrent-array-buffer-sweeping',
];

/** On the main thread, before any worker starts. */
export function configureCollector(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}

/** To be called in the slack of every frame. */
export function collectorInSlack(): () => number {
  let frames = 0;
  return () => {
    if (++frames % FRAMES_BETWEEN !== 0) return 0;
    const startUs = nowUs();
    gc!({ type: 'minor' });
    return nowUs() - startUs;
  };
}
