// What Node lacks, from the C library of Linux. Elsewhere there is none, and each caller decides what that means.
import koffi from 'koffi';

export const libc = process.platform === 'linux' ? koffi.load('libc.so.6') : undefined;

const sleeper = new Int32Array(new SharedArrayBuffer(4));

export function block(milliseconds: number): void {
  Atomics.wait(sleeper, 0, 0, milliseconds);
}

export function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
