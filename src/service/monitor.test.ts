import { expect, it, onTestFinished, vi } from 'vitest';
import { Ring } from '../hal/index.js';
import type { RecordRing } from '../rtc/index.js';
import { Monitor } from './monitor.js';

it.each([
  [1000, 4],
  [undefined, 0],
] as const)(
  'counts the periods in which a schedule of %s Hz had no frame, apart from those that were skipped',
  async (scheduledHz, slipped) => {
    const records = Ring.create({ capacity: 16, scalars: ['frame', 'publishedUs', 'skipped', 'late'], vectors: {} });
    const monitor = new Monitor(records as unknown as RecordRing, scheduledHz);
    onTestFinished(() => monitor.stop());
    // Two frames are skipped, and the camera twice goes on from where it was held up to.
    const publishedMs = { 10: 50, 11: 51.1, 14: 54, 15: 58.5, 16: 60.1 };
    for (const [frame, ms] of Object.entries(publishedMs))
      records.write({ frame: Number(frame), publishedUs: 1000 * ms, skipped: frame === '14' ? 2 : 0, late: 0 });
    await vi.waitUntil(() => monitor.framesMissed > 0);
    expect([monitor.framesMissed, monitor.framesSlipped]).toEqual([2, slipped]);
  },
);
