// A worker's side of `Thread`.
import { parentPort, workerData } from 'node:worker_threads';
import { type BirpcReturn, createBirpc } from 'birpc';
import { sessionsBuilt } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { STOP_ACKNOWLEDGED, STOP_REQUESTED, type WorkerData } from './signals.js';

export const startData = workerData as WorkerData<unknown>;

/** Answers calls with `api` until the stop flag is raised; then runs `windDown` and ends the thread. */
export function answerCalls<Events extends object>(
  api: object,
  windDown?: () => Promise<void>,
): BirpcReturn<Events, object> {
  const { signals } = startData;
  void (async () => {
    await Atomics.waitAsync(signals, STOP_REQUESTED, 0).value;
    await windDown?.();
    await sessionsBuilt();
    Atomics.store(signals, STOP_ACKNOWLEDGED, 1);
    Atomics.notify(signals, STOP_ACKNOWLEDGED);
    // In a worker this ends only the thread.
    process.exit();
  })();
  return createBirpc<Events, object>(api, {
    post: (message) => parentPort!.postMessage(message),
    on: (listener) => void parentPort!.on('message', listener),
    // Only the built-in kinds of error survive the crossing.
    resolver:
      (_, method) =>
      async (...args) => {
        try {
          return await method.apply(api, args);
        } catch (error) {
          throw error instanceof ValidationError ? { invalid: error.message } : error;
        }
      },
    timeout: -1,
  });
}
