// The streams that are not on the frame path: one that switches the light, and one with the Strehl ratio.
import type { ScienceCamera, Source } from '../bench.js';
import { createStrehlRing, meanStrehl } from '../strehl.js';
import { type Conventions, SOURCES } from './conventions.js';
import type { Stream } from './stream.js';

const SWITCHING_FRAMES = 8;
const SAMPLE_MS = 5;
const REOPEN_SAMPLES = 20;

export function streamSource(conventions: Conventions, frameNow: () => number) {
  return {
    /** What the stream holds now: its bench may have restarted, or another program have switched it. */
    read(): { name: Source; magnitude: number } | undefined {
      let stream: Stream | undefined;
      try {
        const light = new Float32Array(2);
        stream = conventions.open('sourceStream', 'inspect');
        const name = stream.count() > 0 && stream.read(light) && SOURCES[light[0]];
        return name ? { name, magnitude: light[1] } : undefined;
      } catch {
        return undefined;
      } finally {
        stream?.close();
      }
    },
    async select(source: Source, magnitude = 0): Promise<number> {
      const stream = conventions.open('sourceStream');
      try {
        stream.write(Float32Array.of(SOURCES.indexOf(source), magnitude));
      } finally {
        stream.close();
      }
      return frameNow() + SWITCHING_FRAMES;
    },
  };
}

/** Each sample stands for the frames since the last. While the stream is away there is no Strehl ratio. */
export class StreamScience implements Pick<ScienceCamera, 'strehl'> {
  private readonly ring = createStrehlRing();
  private readonly value = Float32Array.of(NaN);
  private readonly timer = setInterval(() => this.sample(), SAMPLE_MS);
  private stream: Stream | undefined;
  private samples = 0;

  constructor(
    private readonly conventions: Conventions,
    private readonly frameNow: () => number,
  ) {}

  strehl(first: number, last: number): number | undefined {
    this.fill();
    const mean = meanStrehl(this.ring, first, last);
    return Number.isFinite(mean) ? mean : undefined;
  }

  close(): void {
    clearInterval(this.timer);
    this.stream?.close();
  }

  private sample(): void {
    try {
      if (this.samples++ % REOPEN_SAMPLES === 0)
        (this.stream ??= this.conventions.open('strehlStream', 'inspect')).requireCurrent();
      this.stream?.read(this.value);
    } catch {
      this.stream?.close();
      [this.stream, this.value[0]] = [undefined, NaN];
    }
    this.fill();
  }

  private fill(): void {
    for (const last = this.frameNow(); this.ring.count <= last;) this.ring.write({ strehl: this.value[0] });
  }
}
