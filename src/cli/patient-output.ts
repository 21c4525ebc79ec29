// Node writes to a terminal, a pipe or a file at once, and waits or fails with it. A server must do neither.
import { Utf8Stream } from 'node:fs';

const MOST_WAITING_BYTES = 2 ** 20;
const RETRY_MS = 1000;

/**
 * From now on what is written to this stream, by a backend's `console.log` too, goes out in the background.
 * While it cannot, it waits, and beyond a limit it is dropped and `onDropped` is told how much, afterwards.
 */
export function neverWaitFor(stream: NodeJS.WriteStream & { fd: number }, onDropped: (writes: number) => void): void {
  const background = new Utf8Stream({ fd: stream.fd, sync: false, maxLength: MOST_WAITING_BYTES });
  let [dropped, retry]: [number, NodeJS.Timeout?] = [0];
  background.on('drop', () => dropped++);
  background.on('drain', () => {
    const writes = dropped;
    dropped = 0;
    if (writes > 0) onDropped(writes);
  });
  background.on('error', () => {
    clearTimeout(retry);
    retry = setTimeout(() => background.write(''), RETRY_MS).unref();
  });
  stream.write = (text: string | Uint8Array, ...rest: unknown[]): boolean => {
    background.write(Buffer.from(text).toString());
    const done = rest.at(-1);
    if (typeof done === 'function') process.nextTick(done);
    return true;
  };
}
