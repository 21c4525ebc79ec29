// A progress bar with the time left, on standard error. Without a terminal it prints a line now and then.
import { Presets, SingleBar } from 'cli-progress';

import type { ServerEvent } from '../protocol/index.js';

const STEPS = 1000;

export class ProgressBar {
  private bar: SingleBar | undefined;
  private name = '';
  private startedMs = 0;

  /** A new name starts a new bar. `detail` follows it on the line. */
  report(name: string, fraction: number, detail = ''): void {
    if (name !== this.name) this.finish();
    this.name = name;
    if (!this.bar) {
      const options = {
        format: `${name.padEnd(11)} {bar} {percentage}%  {duration_formatted} gone, {left} left  {detail}`,
        stream: process.stderr,
        noTTYOutput: true,
        notTTYSchedule: 10_000,
        barsize: 24,
        // The default handles signals itself, which would end the process before the mirror is flat.
        gracefulExit: false,
        linewrap: true,
      };
      this.bar = new SingleBar(options, Presets.shades_classic);
      this.bar.start(STEPS, 0, { left: '?', detail });
      this.startedMs = performance.now();
    }
    this.bar.update(Math.floor(fraction * STEPS), { left: this.timeLeft(fraction), detail });
    if (fraction >= 1) this.finish();
  }

  /** Shows a server's operations. */
  follow(event: ServerEvent): void {
    if (event.kind === 'progress' && event.name !== 'start' && (event.fraction < 1 || this.bar))
      this.report(event.name, event.fraction);
    if (event.kind === 'idle' || event.kind === 'prompt') this.finish();
    if (event.kind === 'prompt')
      process.stderr.write(`Switch the light to ${event.source}, then call source.confirm name=${event.source}\n`);
  }

  finish(): void {
    this.bar?.stop();
    this.bar = undefined;
  }

  /** From the whole run so far, since the pace of its steps is too uneven to judge by the last few. */
  private timeLeft(fraction: number): string {
    const seconds = Math.round(((performance.now() - this.startedMs) / 1000) * (1 / fraction - 1));
    if (!Number.isFinite(seconds)) return '?';
    return seconds < 120 ? `${seconds}s` : `${Math.round(seconds / 60)}m`;
  }
}
