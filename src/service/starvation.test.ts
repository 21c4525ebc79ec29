import { expect, it, vi } from 'vitest';
import { Starvation } from './starvation.js';

function watched() {
  const alarm = vi.fn<(message: string) => undefined>();
  const starvation = new Starvation({ alarm });
  const time = { ranMs: 0, waitedMs: 0 };
  function pass(seconds: number, ranMs: number, waitedMs: number, wantsCore = true): Starvation['status'] {
    for (let second = 0; second < seconds; second++) {
      time.ranMs += ranMs;
      time.waitedMs += waitedMs;
      starvation.look(new Map([[7, { ...time, wantsCore }]]));
    }
    return starvation.status;
  }
  return { starvation, alarm, pass };
}

it('raises one alarm for a trainer that gets next to no time, and recovers with it', () => {
  const { alarm, pass } = watched();
  expect(pass(20, 250, 750)).toEqual({ cpuShare: 0.25, starved: false });
  expect(pass(20, 3, 997)).toEqual({ cpuShare: 0.003, starved: true });
  expect(pass(20, 70, 930).starved).toBe(true);
  expect(pass(2, 250, 750).starved).toBe(false);
  expect(alarm.mock.calls).toEqual([[expect.stringContaining('the trainer is starved')]]);
});

it('counts a wait that has not ended, and only once', () => {
  const { pass } = watched();
  expect(pass(60, 0, 0)).toEqual({ cpuShare: 0, starved: true });
  expect(pass(1, 1000, 60_000).cpuShare).toBeCloseTo(1 / 11);
});

it('takes neither a burst, nor a trainer with little to do, nor one that has gone, for starved', () => {
  const { starvation, alarm, pass } = watched();
  expect(pass(20, 0, 0, false)).toEqual({ cpuShare: null, starved: false });
  pass(20, 1, 300, false);
  pass(20, 250, 750);
  pass(7, 3, 997);
  expect(alarm).not.toHaveBeenCalled();
  pass(10, 3, 997);
  starvation.look(new Map());
  expect(starvation.status).toEqual({ cpuShare: null, starved: false });
});
