// Follows the loop's records from the main thread, for metrics and status.
import { EventEmitter } from 'node:events';
import { nowUs } from '../hal/index.js';
import type { LoopRecord, RecordRing } from '../rtc/index.js';

const POLL_MS = 50;

export type FrameTiming = Pick<LoopRecord, 'latencyUs' | 'computeUs' | 'skipped' | 'late'>;

export interface LastSecond {
  frames: number;
  residual?: number;
  latencyUs?: { p50: number; p99: number; max: number };
}

export class Monitor extends EventEmitter<{ frame: [FrameTiming] }> {
  framesMissed = 0;
  private position = 0;
  private readonly timer = setInterval(() => this.catchUp(), POLL_MS);

  constructor(private readonly records: RecordRing) {
    super();
  }

  stop(): void {
    clearInterval(this.timer);
  }

  lastSecond(): LastSecond {
    const { records } = this;
    const sinceUs = nowUs() - 1e6;
    const latencies: number[] = [];
    let residual = 0;
    for (
      let index = records.count - 1, { oldest } = records;
      index > oldest && records.scalar(index, 'publishedUs') > sinceUs;
      index--
    ) {
      latencies.push(records.scalar(index, 'latencyUs'));
      residual += records.scalar(index, 'residual');
    }
    const frames = latencies.length;
    if (frames === 0) return { frames };
    const sorted = Float64Array.from(latencies).sort();
    const quantile = (share: number): number => Math.round(sorted[Math.ceil(share * frames) - 1]);
    return {
      frames,
      residual: residual / frames,
      latencyUs: { p50: quantile(0.5), p99: quantile(0.99), max: quantile(1) },
    };
  }

  private catchUp(): void {
    const { records } = this;
    const { count, oldest } = records;
    for (let index = Math.max(this.position, oldest); index < count; index++) {
      const field = (name: keyof FrameTiming): number => records.scalar(index, name);
      const timing = {
        latencyUs: field('latencyUs'),
        computeUs: field('computeUs'),
        skipped: field('skipped'),
        late: field('late'),
      };
      this.framesMissed += timing.skipped + timing.late;
      this.emit('frame', timing);
    }
    this.position = count;
  }
}
