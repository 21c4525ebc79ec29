// Follows the loop's records from the main thread, for metrics and status.
import { EventEmitter } from 'node:events';
import { nowUs } from '../hal/index.js';
import type { LoopRecord, RecordRing, RecordVector } from '../rtc/index.js';

const POLL_MS = 50;

export type FrameSummary = Omit<LoopRecord, RecordVector>;

export interface LastSecond {
  frames: number;
  /** With those that the loop skipped. */
  delivered: number;
  latenciesUs: number[];
  residual?: number;
  latencyUs?: { p50: number; p99: number; max: number };
}

export class Monitor extends EventEmitter<{ frame: [FrameSummary] }> {
  framesMissed = 0;
  framesSlipped = 0;
  /** Overwritten while this thread was held up, and so in no metric. */
  recordsLost = 0;
  private position = 0;
  /** When frame 0 was due, by the first frame that was seen. */
  private startUs: number | undefined;
  private readonly timer = setInterval(() => this.catchUp(), POLL_MS);

  constructor(
    private readonly records: RecordRing,
    /** Only a simulator has one. A camera's own clock drifts from ours, which would count as slips. */
    private readonly scheduledHz?: number,
  ) {
    super();
  }

  stop(): void {
    clearInterval(this.timer);
  }

  lastSecond(): LastSecond {
    const { records } = this;
    const sinceUs = nowUs() - 1e6;
    const latencies: number[] = [];
    let [residual, skipped] = [0, 0];
    for (
      let index = records.count - 1, { oldest } = records;
      index > oldest && records.scalar(index, 'publishedUs') > sinceUs;
      index--
    ) {
      latencies.push(records.scalar(index, 'latencyUs'));
      residual += records.scalar(index, 'residual');
      skipped += records.scalar(index, 'skipped');
    }
    const frames = latencies.length;
    const counts = { frames, delivered: frames + skipped, latenciesUs: latencies };
    if (frames === 0) return counts;
    const sorted = Float64Array.from(latencies).sort();
    const quantile = (share: number): number => Math.round(sorted[Math.ceil(share * frames) - 1]);
    return {
      ...counts,
      residual: residual / frames,
      latencyUs: { p50: quantile(0.5), p99: quantile(0.99), max: quantile(1) },
    };
  }

  /** A simulator that is held up goes on from there with the next number, so the loop sees nothing missing. */
  private countSlips({ frame, publishedUs }: FrameSummary, periodUs: number): void {
    this.startUs ??= publishedUs - frame * periodUs;
    this.framesSlipped = Math.max(this.framesSlipped, Math.floor((publishedUs - this.startUs) / periodUs - frame));
  }

  private catchUp(): void {
    const { records } = this;
    const { count, oldest } = records;
    this.recordsLost += Math.max(0, oldest - this.position);
    for (let index = Math.max(this.position, oldest); index < count; index++) {
      const summary = {} as FrameSummary;
      for (const field of records.shared.scalars) summary[field] = records.scalar(index, field);
      this.framesMissed += summary.skipped + summary.late;
      if (this.scheduledHz) this.countSlips(summary, 1e6 / this.scheduledHz);
      this.emit('frame', summary);
    }
    this.position = count;
  }
}
