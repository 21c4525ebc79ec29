// How each thread asks Linux to be scheduled. Elsewhere these calls would change the whole process, so none is made.
import koffi from 'koffi';

const SCHED_FIFO = 1;
const SCHED_IDLE = 5;
// Keeps threads that this one starts from inheriting its priority.
const SCHED_RESET_ON_FORK = 0x40000000;
const PR_SET_TIMERSLACK = 29;

const libc = process.platform === 'linux' ? koffi.load('libc.so.6') : undefined;
const setScheduler = libc?.func('int sched_setscheduler(int thread, int policy, const int *priority)');
const prctl = libc?.func('int prctl(int option, unsigned long value, unsigned long, unsigned long, unsigned long)');

export type Scheduling = 'realtime' | 'normal';

/** Real-time priority needs CAP_SYS_NICE or an rtprio limit. Precise timers need nothing. */
export function scheduleOnTime(priority: number): Scheduling {
  prctl?.(PR_SET_TIMERSLACK, 1, 0, 0, 0);
  if (process.env.NOFIFO) return 'normal';
  return setScheduler?.(0, SCHED_FIFO | SCHED_RESET_ON_FORK, [priority]) === 0 ? 'realtime' : 'normal';
}

/** The thread runs only when no other wants the core. */
export function scheduleInBackground(): void {
  setScheduler?.(0, SCHED_IDLE, [0]);
}
