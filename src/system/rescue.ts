import { setTimeout as sleep } from 'node:timers/promises';
import { GuardedMirror, Interlock } from '../rtc/index.js';
import { type BenchLink, connect } from './connect.js';

/** Ramps the mirror from the last `command` to its `flat`, once the loop's thread is gone. Returns why it could not. */
export async function rescueMirror(
  link: BenchLink,
  last: { command: Float32Array; flat: Float32Array; frame: number },
): Promise<string | null> {
  try {
    const interlock = new Interlock(await connect(link), false, () => undefined);
    const mirror = new GuardedMirror(interlock, link.description.mirror, last.flat);
    for (mirror.resumeFrom(interlock.arm() ?? last.command); !mirror.isRelaxed; await sleep(1))
      mirror.relax(last.frame);
    interlock.close();
    return interlock.takeFault() ?? null;
  } catch (error) {
    return `the mirror could not be flattened: ${(error as Error).message}`;
  }
}
