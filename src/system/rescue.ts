// Flattens the mirror once the loop's thread is gone, from a thread of its own.
import type { Custody } from '../rtc/index.js';
import { Thread } from '../threads/index.js';
import type { Rescue, RescueOptions } from './entries/rescue.js';
import { watchForHang } from './hang-watch.js';

/** Returns why it could not. If it hangs, `onWaking` is called should it ever come back. */
export async function rescueMirror(
  custody: Custody,
  last: Omit<RescueOptions, 'custody'>,
  onWaking: () => void,
): Promise<string | null> {
  const thread = new Thread<Rescue, RescueOptions>('rescue', { ...last, custody: custody.handOver() });
  const endWatch = watchForHang(custody, (cause) => {
    custody.revoke();
    thread.abandon(cause);
    void thread.exited.then(onWaking);
  });
  try {
    await thread.call.flatten();
    return null;
  } catch (error) {
    return (error as Error).message;
  } finally {
    endWatch();
    // So that its devices are free for the next loop.
    await thread.stop();
    thread.abandon(new Error('it did not end'));
  }
}
