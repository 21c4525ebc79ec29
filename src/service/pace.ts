// Says when a loop that is driving the mirror cannot keep up with its camera.
import { CONTROLLERS } from '../controllers/index.js';
import type { BenchDescription } from '../hal/index.js';
import type { EventLog } from './events.js';
import type { FrameSummary, Monitor } from './monitor.js';

// Long enough that one hiccup of the host does not count.
const WINDOW_S = 3;
const MOST_MISSED_SHARE = 0.1;

export class Pace {
  private isBehind = false;
  private isDriving = false;
  private window = { periods: 0, frames: 0, missed: 0, workUs: 0 };
  private readonly periodUs: number;

  constructor(
    monitor: Monitor,
    private readonly bench: Pick<BenchDescription, 'clock' | 'frameRateHz'>,
    private readonly events: Pick<EventLog, 'alarm'>,
  ) {
    this.periodUs = 1e6 / bench.frameRateHz;
    if (bench.clock === 'realtime') monitor.on('frame', (frame) => this.add(frame));
  }

  get keepsUp(): boolean {
    return !(this.isBehind && this.isDriving);
  }

  private add({ controller, skipped, late, computeUs, deferredUs }: FrameSummary): void {
    this.isDriving = CONTROLLERS[controller] !== 'none';
    if (!this.isDriving) return;
    const { window, periodUs, bench } = this;
    // A backend may wait for a slow loop, and then skips nothing.
    window.periods += Math.max(1 + skipped, (computeUs + deferredUs) / periodUs);
    window.frames++;
    window.missed += late;
    window.workUs += computeUs + deferredUs;
    if (window.periods < WINDOW_S * bench.frameRateHz) return;
    const missedShare = 1 - (window.frames - window.missed) / window.periods;
    const wasBehind = this.isBehind;
    // With a margin, so that a loop near the line raises one alarm.
    this.isBehind = missedShare > (wasBehind ? MOST_MISSED_SHARE / 2 : MOST_MISSED_SHARE);
    this.window = { periods: 0, frames: 0, missed: 0, workUs: 0 };
    if (wasBehind || !this.isBehind) return;
    const [share, workUs] = [Math.round(100 * missedShare), Math.round(window.workUs / window.frames)];
    this.events.alarm(
      `the loop cannot keep up: it misses ${share}% of the frames, and needs ${workUs} µs of each ${Math.round(periodUs)}; lower the frame rate, or give it a free core or a smaller controller`,
    );
  }
}
