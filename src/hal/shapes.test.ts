import { expect, it } from 'vitest';
import { readArray } from '../formats/index.js';
import { listedPlaces } from './shapes.js';

it("tells pandas' heading 0,1 from an actuator at that place, or refuses the table", () => {
  const countIn = (rows: string): unknown => listedPlaces(readArray(Buffer.from(rows.replaceAll(' ', '\n'))))?.length;
  expect(countIn('0,1 1,0 1,1 1,2 2,1')).toBe(5);
  expect(countIn('0,1 0,1 1,0 1,1 1,2 2,1')).toBe(5);
  expect(countIn('0,1 0,2 1,1 1,2 1,3 2,2')).toBe(5);
  expect(() => countIn('0,1 0,2 1,1 3,3')).toThrow('may be a heading');
});
