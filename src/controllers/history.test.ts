import { expect, it } from 'vitest';
import { History } from './history.js';

function filled(frames: number): History {
  const history = new History(1);
  for (let frame = 1; frame <= frames; frame++) history.push(Float32Array.of(frame), Float32Array.of(-frame));
  return history;
}

it.each([3, 64, 65, 200])('gives the newest frames, oldest first, after %i', (frames) => {
  const expected = Float32Array.of(frames - 2, frames - 1, frames);
  expect(filled(frames).newest(3)).toEqual({
    pastObservations: expected,
    pastActions: expected.map((value) => -value),
  });
});

it('stands in for skipped frames with the last observation and the action of a held mirror', () => {
  const history = filled(5);
  history.hold(2, Float32Array.of(0.5));
  expect(history.newest(3)).toEqual({
    pastObservations: Float32Array.of(5, 5, 5),
    pastActions: Float32Array.of(-5, 0.5, 0.5),
  });
});
