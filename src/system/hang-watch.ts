// Notices, from the main thread, that the thread with custody of the bench is stuck.
import type { Custody, Task } from '../rtc/index.js';

const LOOK_MS = 100;
const PATIENCE_MS: Record<Task, number> = {
  'camera.next': 1000,
  'mirror.write': 1000,
  'mirror.release': 5000,
  // A GPU takes seconds over a program's first run.
  'own work': 10_000,
  // A device may have to power up.
  'mirror.acquire': 30_000,
  connect: 60_000,
};

/** Calls `onHang` at most once. What it returns ends the watch. */
export function watchForHang(custody: Custody, onHang: (cause: Error) => void): () => void {
  let [beats, stillMs] = [custody.beats, 0];
  // Looks are added up and not timed, so that a process that was suspended as a whole does not blame the backend.
  const timer = setInterval(() => {
    const { task } = custody;
    stillMs = beats === custody.beats ? stillMs + LOOK_MS : 0;
    beats = custody.beats;
    if (stillMs < PATIENCE_MS[task]) return;
    clearInterval(timer);
    const what = task === 'own work' ? "the loop's thread" : `the backend's ${task}`;
    onHang(new Error(`${what} did not return within ${stillMs / 1000} s`));
  }, LOOK_MS).unref();
  return () => clearInterval(timer);
}
