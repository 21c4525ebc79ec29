// The main thread's handle on a worker: calls, its death, and stopping it.
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { type BirpcReturn, createBirpc } from 'birpc';
import { ValidationError } from '../errors.js';
import { libc } from '../hal/index.js';
import { isInBackground, presentThreads, scheduleNormally } from './scheduling.js';
import { STOP_ACKNOWLEDGED, STOP_REQUESTED, type WorkerData } from './signals.js';

const STOP_TIMEOUT_MS = 3000;

const alive = new Set<Int32Array>();
const hung = new Set<Int32Array>();

type Call = (...args: unknown[]) => Promise<unknown>;

function rethrow(error: Error | { invalid: string }): never {
  throw 'invalid' in error ? new ValidationError(error.invalid) : error;
}

function requestStop(signals: Int32Array): void {
  Atomics.store(signals, STOP_REQUESTED, 1);
  Atomics.notify(signals, STOP_REQUESTED);
}

/** Every thread must run for the process to end, and the last one frees all of its memory. It needs CAP_SYS_NICE. */
function hurryBackgroundThreads(): void {
  for (const thread of presentThreads().filter(isInBackground)) scheduleNormally(thread);
}

/** `process.exit` waits for every thread, and so for ever for one that is stuck in a system call. */
export function endProcessNow(code: number): void {
  hurryBackgroundThreads();
  (libc?.func('void _exit(int code)') ?? process.exit)(code);
}

// However the process ends, the loop gets to flatten the mirror and every worker to leave the runtime.
process.on('exit', (code) => {
  hurryBackgroundThreads();
  const deadline = Date.now() + STOP_TIMEOUT_MS;
  for (const signals of alive) requestStop(signals);
  for (const signals of alive) Atomics.wait(signals, STOP_ACKNOWLEDGED, 0, deadline - Date.now());
  // One that is deep in a decomposition would be terminated inside the runtime, which aborts the process.
  const isBusy = alive.values().some((signals) => Atomics.load(signals, STOP_ACKNOWLEDGED) === 0);
  if (hung.size > 0 || isBusy) endProcessNow(code);
});

/** By way of the package's root, so that tests that run from `src` find the built one too. */
export const entryOf = (name: string): URL => new URL(`../../dist/bundle/${name}.js`, import.meta.url);

export class Thread<Api extends object, Options> {
  readonly call: BirpcReturn<Api, object>;
  /** Resolves if the worker ends without being asked to. */
  readonly died: Promise<Error>;
  readonly exited: Promise<unknown>;
  /** Gives up on a worker that hangs or starves: its calls fail, it is not heard any more, and `died` resolves. */
  readonly abandon: (cause: Error) => void;
  private readonly worker: Worker;
  private readonly signals = new Int32Array(new SharedArrayBuffer(8));

  /** `events` are functions that the worker may call on this thread. */
  constructor(name: string, options: Options, events: object = {}) {
    const { signals } = this;
    const worker = (this.worker = new Worker(entryOf(name), {
      workerData: { signals, options } satisfies WorkerData<Options>,
    }));
    alive.add(signals);
    const rpc = createBirpc<Api, object>(events, {
      post: (message) => worker.postMessage(message),
      on: (listener) => void worker.on('message', listener),
      timeout: -1,
    });

    let [cause, ending]: (Error | undefined)[] = [];
    // A call to a thread that has ended says why it did.
    this.call = new Proxy(rpc, {
      get:
        (target, method) =>
        (...args: unknown[]) =>
          ending ? Promise.reject(ending) : (Reflect.get(target, method) as Call)(...args).catch(rethrow),
    });

    worker.on('error', (error: Error) => (cause = error));
    this.exited = new Promise((resolve) => worker.once('exit', resolve));
    const { promise: died, resolve: die } = Promise.withResolvers<Error>();
    this.died = died;
    const end = (error: Error): void => {
      if (!alive.delete(signals)) return;
      // First, so that the owner knows before any caller does.
      if (Atomics.load(signals, STOP_REQUESTED) === 0) die(error);
      rpc.$close((ending = error));
    };
    worker.once('exit', () => {
      hung.delete(signals);
      end(new Error(`the ${name} thread stopped${cause ? `: ${cause.message}` : ''}`, { cause }));
    });
    this.abandon = (error) => {
      if (!alive.has(signals)) return;
      hung.add(signals);
      worker.removeAllListeners('message').unref();
      end(error);
      requestStop(signals);
    };
  }

  async stop(): Promise<void> {
    if (hung.has(this.signals)) return;
    requestStop(this.signals);
    // A worker deep in a decomposition is left to finish by itself.
    await Promise.race([this.exited, sleep(STOP_TIMEOUT_MS, undefined, { ref: false })]);
    this.worker.unref();
  }

  readonly [Symbol.asyncDispose] = (): Promise<void> => this.stop();
  /** Without waiting for its end. */
  readonly [Symbol.dispose] = (): void => void this.stop();
}
