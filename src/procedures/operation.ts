/** What a long procedure is given: a way to be cancelled, and a way to say how far it is. */
export interface Operation {
  signal: AbortSignal;
  /** `fraction` is of the whole named procedure. */
  report(name: string, fraction: number): void;
}

/** Counts work towards a total, and ends the procedure at the next count after it is cancelled. */
export function progressOf(operation: Operation, name: string, total: number): (work: number) => void {
  let done = 0;
  operation.report(name, 0);
  return (work) => {
    operation.signal.throwIfAborted();
    done += work;
    operation.report(name, Math.min(1, done / total));
  };
}

/** For work that cannot be interrupted, such as a decomposition. It is left to finish by itself. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    if (signal.aborted) abort();
  });
}

/** For work that is begun early. If the procedure ends before it needs the result, a failure no longer matters. */
export function awaitedLater<Result>(work: Promise<Result>): Promise<Result> {
  work.catch(() => undefined);
  return work;
}
