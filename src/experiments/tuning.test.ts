import { expect, it } from 'vitest';
import type { IntegratorSettings } from '../controllers/index.js';
import { search } from './tuning.js';

const ALL = [0.3, 0.6, 0.9].flatMap((gain) =>
  [0.9, 0.95, 1].map((leak) => ({ gain, leak, modeShare: 1, modalGains: [] })),
);
const STAGES = [{ frames: 300 }, { candidates: 2, frames: 1500 }, { candidates: 1, frames: 30_000 }];
const unwatched = { signal: new AbortController().signal, report: () => undefined };
const inLock = ({ gain, leak }: IntegratorSettings): number => leak - (gain - 0.6) ** 2 / 10;

it('finds the leak that keeps lock, though every gain without it starts better', async () => {
  const score = async (settings: IntegratorSettings, frames: number): Promise<number> =>
    settings.leak === 1 && frames > 10_000 ? 0.1 : inLock(settings);
  expect(await search(ALL, STAGES, score, unwatched)).toMatchObject({ gain: 0.6, leak: 0.95 });
});

it('makes only one long run where the favourite keeps lock', async () => {
  const lengths: number[] = [];
  const score = async (settings: IntegratorSettings, frames: number): Promise<number> => {
    lengths.push(frames);
    return inLock(settings);
  };
  expect(await search(ALL, STAGES, score, unwatched)).toMatchObject({ gain: 0.6, leak: 1 });
  expect(lengths.filter((frames) => frames === 30_000)).toHaveLength(1);
});
