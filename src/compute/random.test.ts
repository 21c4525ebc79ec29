import { expect, it } from 'vitest';
import { mean, Random } from './index.js';

const DRAWS = 100_000;
const moment = (values: number[], centre: number, order: number): number =>
  mean(values.map((value) => (value - centre) ** order));

it('repeats a stream of the same seed and name, and no other', () => {
  const draws = (seed: number, name: string): Float32Array => new Random(seed, name).normals(4);
  expect(draws(1, 'sky')).toEqual(draws(1, 'sky'));
  expect(draws(1, 'sky')).not.toEqual(draws(2, 'sky'));
  expect(draws(1, 'sky')).not.toEqual(draws(1, 'noise'));
});

it('draws normals with the moments of a Gaussian', () => {
  const draws = [...new Random(1).normals(DRAWS)];
  expect(mean(draws)).toBeCloseTo(0, 1.7);
  expect(moment(draws, 0, 2)).toBeCloseTo(1, 1.5);
  expect(moment(draws, 0, 4)).toBeCloseTo(3, 0.7);
});

it.each([0.2, 5, 10, 40, 3000])('draws counts of mean %d with the moments of a Poisson distribution', (expected) => {
  const random = new Random(1);
  const draws = Array.from({ length: DRAWS }, () => random.poisson(expected));
  expect(Math.abs(mean(draws) - expected)).toBeLessThan(4 * Math.sqrt(expected / DRAWS));
  expect(moment(draws, expected, 2) / expected).toBeCloseTo(1, 1.2);
  expect(Math.abs(moment(draws, expected, 3) / expected ** 1.5 - expected ** -0.5)).toBeLessThan(0.15);
});
