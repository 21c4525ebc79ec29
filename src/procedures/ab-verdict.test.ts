import { expect, it } from 'vitest';
import { abVerdict, type Side } from './ab-verdict.js';

type Readings = (number | null)[];

const side = (name: string, strehls: Readings, lights: Readings = []): Side => ({
  name,
  turns: (strehls.length > 0 ? strehls : lights).map((_, round) => ({
    strehl: strehls.at(round) ?? null,
    diffractedLight: lights.at(round) ?? null,
  })),
});

it('names the side with the higher Strehl ratio, through a change of seeing and against the diffracted light', () => {
  const [worse, better] = [
    side('integrator', [0.3, 0.5, 0.7], [0.2, 0.2, 0.2]),
    side('policy', [0.34, 0.55, 0.76], [0.1, 0.1, 0.1]),
  ];
  expect(abVerdict(worse, better)).toEqual({
    better: 'b',
    measure: 'strehl',
    difference: expect.closeTo(-0.05, 9),
    margin: expect.closeTo((4.303 * 0.01) / Math.sqrt(3), 9),
    summary: 'b (policy) is better: its Strehl ratio is higher by 0.050 ± 0.025',
  });
  expect(abVerdict(better, worse).better).toBe('a');
});

it('shows no difference within the scatter between rounds, nor between equal readings', () => {
  const steady = side('integrator', [0.5, 0.5, 0.5]);
  expect(abVerdict(side('policy', [0.51, 0.52, 0.53]), steady)).toMatchObject({
    better: null,
    summary: 'no difference shown: the Strehl ratio differs by 0.020 ± 0.025, within the scatter between rounds',
  });
  expect(abVerdict(steady, steady)).toMatchObject({ better: null, difference: 0, margin: 0 });
});

it.each([
  [2, 12.706],
  [4, 3.182],
  [10, 2.262],
  [100, 1.984],
])("has Student's margin over %i rounds", (rounds, t) => {
  const swinging = (size: number): number[] => Array.from({ length: rounds }, (_, round) => 0.5 + size * (-1) ** round);
  const { margin } = abVerdict(side('a', swinging(0.1)), side('b', swinging(0)));
  expect((margin! * Math.sqrt(rounds - 1)) / 0.1).toBeCloseTo(t, 2);
});

it('goes by the diffracted light if any turn lacks a Strehl ratio, even where one side is under the floor', () => {
  expect(abVerdict(side('policy', [0.1, null], [0.05, 0.05]), side('lost', [0.9, 0.9], [0.001, 0.002]))).toMatchObject({
    better: 'a',
    measure: 'diffractedLight',
    difference: expect.closeTo(0.0485, 9),
  });
});

it.each<[string, Readings, Readings]>([
  ['both sides are under the floor', [0.0019, 0.0019], [0.0001, 0.0001]],
  ['the frames have no pupil images', [null, null], [null, null]],
])('cannot tell without a Strehl ratio if %s', (_, a, b) => {
  expect(abVerdict(side('a', [], a), side('b', [], b))).toMatchObject({
    better: null,
    measure: null,
    summary: expect.stringMatching(/^cannot tell/),
  });
});

it('cannot tell from one round', () => {
  expect(abVerdict(side('a', [0.75]), side('b', [0.25]))).toMatchObject({
    better: null,
    difference: 0.5,
    margin: null,
    summary: expect.stringMatching(/^cannot tell: one round/),
  });
});
