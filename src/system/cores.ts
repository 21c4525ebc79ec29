// Shares the machine's cores among the threads. Only for the main thread.
import { availableParallelism } from 'node:os';
import { clamp, type EngineSettings } from '../compute/index.js';
import type { KnownConfig } from '../config/index.js';
import { InputError } from '../errors.js';
import { allowedCores, confine, presentThreads } from '../threads/index.js';

// With fewer, the trainer needs what the loop leaves of its core.
const LEAST_CORES_TO_RESERVE = 4;
const MOST_THREADS = 8;
// Below this many values in an image, waking a helper takes longer than the work that it is given.
const LEAST_SHARED_VALUES = 2 ** 15;

// Read once, since reserving a core changes both.
const CORES = allowedCores();
const PARALLELISM = availableParallelism();

/** Keeps every present thread, and those that they start, off the loop's core. Returns that core, if it has one. */
export function reserveLoopCore({ loop: { core }, bench }: KnownConfig): number | undefined {
  if (bench.clock === 'lockstep' || core === 'any') return undefined;
  if (core === 'auto' && CORES.length < LEAST_CORES_TO_RESERVE) return undefined;
  const chosen = core === 'auto' ? CORES[CORES.length - 1] : core;
  // An isolated core is not among those allowed at the start, so the kernel is asked.
  const before = allowedCores();
  confine([0], [chosen]);
  const isUsable = allowedCores().join() === String(chosen);
  confine([0], before);
  if (!isUsable) throw new InputError(`loop.core is ${chosen}, and this process may not use that core`);
  confine(
    presentThreads(),
    CORES.filter((other) => other !== chosen),
  );
  return chosen;
}

/** In lockstep one thread works at a time. In real time the loop has a core, and the others share the rest. */
export function withFreeCores(
  engine: EngineSettings,
  values: number,
  { bench, hardware }: KnownConfig,
): EngineSettings {
  const sharers = hardware.backend === 'simulator' ? 2 : 1;
  const free = bench.clock === 'lockstep' ? PARALLELISM : Math.floor((PARALLELISM - 1) / sharers);
  return { ...engine, threads: engine.threads || (values < LEAST_SHARED_VALUES ? 1 : clamp(free, 1, MOST_THREADS)) };
}
