import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { Random } from '../compute/index.js';
import { drawStreakEnd, ReplaySampler } from './replay.js';
import { WarmUpBuffer } from './warm-up-buffer.js';

const layout = { batch: 10, history: 3, delayFrames: 2, cells: 1 };

/** Each frame's values are its number. Every episode starts at a new hundred. */
function episodes(lengths: number[], first = 0): WarmUpBuffer {
  const buffer = WarmUpBuffer.empty(1000, 1);
  lengths.forEach((length, episode) => {
    for (let step = 0; step < length; step++) {
      const number = first + 100 * episode + step;
      buffer.append(
        {
          observation: Float32Array.of(number),
          action: Float32Array.of(-number),
          residual: Float32Array.of(number + 0.5),
        },
        step + 1,
      );
    }
  });
  return buffer;
}

it('draws windows of consecutive frames, never across a gap, with the outcome one delay later', async () => {
  await fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 12 }), { maxLength: 8 }), fc.nat(), (lengths, seed) => {
      const { observations, actions, next, outcome } = new ReplaySampler(layout, new Random(seed)).draw(
        episodes([...lengths, 20]),
      );
      for (let sample = 0; sample < layout.batch; sample++) {
        const now = observations[3 * sample + 2];
        expect([
          ...observations.subarray(3 * sample, 3 * sample + 2),
          -actions[3 * sample + 2],
          next[sample],
          outcome[sample],
        ]).toEqual([now - 2, now - 1, now, now + 1, now + 2.5]);
      }
    }),
  );
});

it('takes the given share of each batch from the warm-up buffer', () => {
  const { next } = new ReplaySampler(layout, new Random(1)).draw(episodes([20]), episodes([20], 5000), 0.2);
  expect(next.filter((number) => number < 5000)).toHaveLength(2);
});

it('fills the batch from the warm-up buffer while the online one has no whole window', () => {
  const { next } = new ReplaySampler(layout, new Random(1)).draw(episodes([20]), episodes([4, 4], 5000), 0);
  expect(Math.max(...next)).toBeLessThan(20);
});

it('finds the few usable records that follow a long pause', () => {
  const experience = {
    oldest: 0,
    count: 200_000,
    streak: (index: number) => Math.max(0, index - 199_500),
    vector: () => new Float32Array(),
  };
  const random = new Random(1);
  const ends = Array.from({ length: 200 }, () => drawStreakEnd(experience, 10, random)!);
  expect(Math.min(...ends)).toBeGreaterThanOrEqual(199_510);
  expect(new Set(ends).size).toBeGreaterThan(120);
});
