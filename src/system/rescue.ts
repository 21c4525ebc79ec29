import type { Custody } from '../rtc/index.js';
import { Thread } from '../threads/index.js';
import type { Rescue, RescueOptions } from './entries/rescue.js';
import { watchForHang } from './hang-watch.js';

/** Ramps the mirror from the last `command` to its `flat`, once the loop's thread is gone. Returns why it could not. */
export async function rescueMirror(custody: Custody, last: Omit<RescueOptions, 'custody'>): Promise<string | null> {
  const thread = new Thread<Rescue, RescueOptions>('rescue', { ...last, custody: custody.handOver() });
  const endWatch = watchForHang(custody, (cause) => {
    custody.handOver();
    custody.record(undefined);
    thread.abandon(cause);
  });
  try {
    await thread.call.flatten();
    return null;
  } catch (error) {
    return (error as Error).message;
  } finally {
    endWatch();
    void thread.stop();
  }
}
