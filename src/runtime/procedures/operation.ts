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
