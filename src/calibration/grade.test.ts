import { describe, expect, it } from 'vitest';
import { joinRows, mixRows, Random } from '../compute/index.js';
import { agreementOf } from './agreement.js';
import { invertInteraction } from './analysis.js';
import { compareReadings, linearityOf, requireLinear } from './grade.js';

const random = new Random(1);
const rows = Array.from({ length: 30 }, () => random.normals(400));
const scaled = (row: Float32Array, scale: number): Float32Array => mixRows([row], [scale]);

describe('an imported matrix', () => {
  const problemOf = (imported: Float32Array[], source: 'interaction' | 'reconstructor' = 'interaction') =>
    agreementOf({ ...invertInteraction(imported, 100), controlledModes: 30 }, joinRows(rows), source).problem;
  const turned = (degrees: number): Float32Array[] => {
    const [cos, sin] = [Math.cos, Math.sin].map((part) => part((degrees * Math.PI) / 180));
    return [mixRows(rows, [cos, sin]), mixRows(rows, [-sin, cos]), ...rows.slice(2)];
  };

  it('may have noise of its own', () => {
    expect(problemOf(rows.map((row) => mixRows([row, random.normals(400)], [1, 0.4])))).toBeUndefined();
    expect(problemOf(turned(10))).toBeUndefined();
  });

  it.each([
    ['two modes swapped', rows.with(28, rows[29]).with(29, rows[28]), 'mode 28 as'],
    ['its modes shifted by one', [...rows.slice(1), rows[0]], 'order of its modes'],
    ['tip and tilt turned by 30°', turned(30), '0.87 of itself and -0.50 of mode 1'],
    [
      'a right diagonal, and one mode in another',
      rows.with(5, mixRows([rows[5], rows[9]], [1, 1])),
      '1.00 of itself and -1.00 of mode 9',
    ],
    ['one sign wrong', rows.with(7, scaled(rows[7], -1)), 'mode 7 as -1.0 times'],
    ['half the size', rows.map((row) => scaled(row, 0.5)), 'as 2.0 times'],
    ['twice the size', rows.map((row) => scaled(row, 2)), 'as 0.50 times'],
  ])('with %s disagrees', (_, imported, problem) => expect(problemOf(imported)).toContain(problem));

  it('may pass over a mode only if it is a reconstructor', () => {
    const damped = rows.with(3, scaled(rows[3], 10));
    expect(problemOf(damped, 'reconstructor')).toBeUndefined();
    expect(problemOf(damped)).toContain('mode 3 as 0.10');
  });
});

it('finds the one mode of many that reads backwards', () => {
  const expected = [0, 1].map(() => random.normals(200).map(Math.sign));
  const read = expected.map((row) => mixRows([row.with(17, -row[17]), random.normals(200)], [1, 0.1]));
  const { gain, error, suspect } = compareReadings(read, expected, Array<number>(200).fill(1));
  // √(4 / 200 + 0.1²)
  expect([gain, error, suspect]).toEqual([expect.closeTo(0.99, 1), expect.closeTo(0.17, 1), 17]);
});

it('does not take a vibration for a lack of linearity', () => {
  const [response, tip] = rows;
  const shaken = linearityOf(
    response,
    [1, -1].map((sign) => mixRows([response, tip], [1, 0.7 * sign])),
  );
  expect(shaken.linearity).toBeGreaterThan(1.5);
  requireLinear(shaken, 10);
  expect(() => requireLinear(linearityOf(scaled(response, 0.6), [response, response]), 250)).toThrow('give 0.60 of');
});
