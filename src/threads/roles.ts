// What each kind of thread does to itself before it starts work. `pclb doctor` shows what takes effect.
import { type BenchSettings, nowUs } from '../hal/index.js';
import { flushDenormals } from './denormals.js';
import { confine, scheduleInBackground, scheduleNormally, scheduleOnTime, type Scheduling } from './scheduling.js';

const PRIORITIES = { loop: 20, simulator: 10 };
// Just under the 95% at which Linux itself holds real-time threads back.
const BUSY_SHARE = 0.93;
const LOOK_MS = 500;
// At normal priority others may take so much that the thread only seems less busy, so it is tried again seldom.
const RETRY_US = 10_000_000;

export type Role = keyof typeof PRIORITIES | 'trainer';

/** `report` is told the scheduling now, and whenever it changes. */
export function takeRole(
  role: Role,
  clock: BenchSettings['clock'],
  core?: number,
  report: (scheduling: Scheduling) => void = () => undefined,
): void {
  flushDenormals();
  if (clock === 'lockstep') return report('normal');
  if (core !== undefined) confine([0], [core]);
  if (role === 'trainer') return scheduleInBackground();
  const scheduling = scheduleOnTime(PRIORITIES[role]);
  if (scheduling === 'realtime') stepDownWhileBusy(PRIORITIES[role], report);
  report(scheduling);
}

/** A real-time thread that never sleeps keeps everything else off its core, the kernel's own threads too. */
function stepDownWhileBusy(priority: number, report: (scheduling: Scheduling) => void): void {
  const usedUs = (): number => Object.values(process.threadCpuUsage()).reduce((sum, part) => sum + part);
  let [lastUsedUs, lastUs, retryUs] = [usedUs(), nowUs(), 0];
  setInterval(() => {
    const [used, now] = [usedUs(), nowUs()];
    const isBusy = used - lastUsedUs > BUSY_SHARE * (now - lastUs);
    [lastUsedUs, lastUs] = [used, now];
    if (retryUs === 0 && isBusy) {
      scheduleNormally();
      retryUs = now + RETRY_US;
      report('normal');
    } else if (retryUs > 0 && now > retryUs && !isBusy) {
      retryUs = 0;
      report(scheduleOnTime(priority));
    }
  }, LOOK_MS).unref();
}
