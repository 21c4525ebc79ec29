import { createHistogram } from 'node:perf_hooks';

export type Quantiles = Record<'p50Us' | 'p99Us' | 'p999Us' | 'maxUs', number>;

/** A distribution of durations, to three digits, in constant memory. */
export class Timings {
  private readonly nanoseconds = createHistogram();

  add(microseconds: number): void {
    this.nanoseconds.record(Math.max(1, Math.round(1000 * microseconds)));
  }

  quantiles(): Quantiles {
    const at = (percent: number): number => Math.round(this.nanoseconds.percentile(percent) / 100) / 10;
    return { p50Us: at(50), p99Us: at(99), p999Us: at(99.9), maxUs: at(100) };
  }
}

export const describeTimings = ({ p50Us, p99Us, p999Us, maxUs }: Quantiles): string =>
  `p50 ${p50Us} µs, p99 ${p99Us} µs, p99.9 ${p999Us} µs, max ${maxUs} µs`;
