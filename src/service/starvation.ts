// Says when the trainer, which takes only the time that nothing else wants, gets next to none.
import type { Status } from '../protocol/index.js';
import type { ThreadTime } from '../threads/index.js';
import type { EventLog } from './events.js';

export const LOOK_EVERY_MS = 1000;
// Long enough that another program's short burst does not count.
const WINDOW_LOOKS = 10;
// Beside one busy program it gets 0.3% of a core, and beside only the loop and the simulator a quarter or more.
const LEAST_SHARE = 0.05;

export class Starvation {
  status: Pick<Status['training'], 'cpuShare' | 'starved'> = { cpuShare: null, starved: false };
  private before = new Map<number, ThreadTime>();
  private window: { ranMs: number; wantedMs: number }[] = [];

  constructor(private readonly events: Pick<EventLog, 'alarm'>) {}

  look(times: Map<number, ThreadTime>): void {
    const latest = { ranMs: 0, wantedMs: 0 };
    for (const [thread, now] of times) {
      const before = this.before.get(thread) ?? now;
      const ranMs = now.ranMs - before.ranMs;
      // A wait that outlasts a look is counted look by look, and not again when it ends.
      const waitedMs = ranMs === 0 && now.wantsCore ? Infinity : now.waitedMs - before.waitedMs;
      latest.ranMs += ranMs;
      latest.wantedMs += ranMs + Math.min(waitedMs, LOOK_EVERY_MS);
    }
    this.before = times;
    this.window = times.size === 0 ? [] : [...this.window, latest].slice(-WINDOW_LOOKS);
    this.judge();
  }

  private judge(): void {
    const total = (name: 'ranMs' | 'wantedMs'): number => this.window.reduce((sum, look) => sum + look[name], 0);
    const cpuShare = total('wantedMs') > 0 ? total('ranMs') / total('wantedMs') : null;
    const wasStarved = this.status.starved;
    // A trainer that seldom has work loses little by waiting.
    const isBusy = this.window.length === WINDOW_LOOKS && total('wantedMs') > (WINDOW_LOOKS * LOOK_EVERY_MS) / 2;
    // With a margin, so that a trainer near the line raises one alarm.
    const starved = isBusy && cpuShare! < (wasStarved ? 2 * LEAST_SHARE : LEAST_SHARE);
    this.status = { cpuShare, starved };
    if (wasStarved || !starved) return;
    this.events.alarm(
      `the trainer is starved: it gets ${(100 * cpuShare!).toFixed(1)}% of the processor time that it asks for, since it takes only what nothing else wants; stop other programs, or keep them off a core`,
    );
  }
}
