import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { Random } from '../compute/index.js';
import type { CameraDescription, PupilImage } from '../hal/index.js';
import { obstructionFill, pupilImagesIn } from './pupil-images.js';

const SHAPE: [number, number] = [80, 90];
const camera = (pupils: PupilImage[] = [], signal: CameraDescription['signal'] = 'pixels'): CameraDescription => ({
  delivers: 'pixels',
  shape: SHAPE,
  pupils,
  signal,
  spotPixels: 5,
});

const four = (y: number, x: number, diameter: number, separation: number): PupilImage[] =>
  [-1, 1].flatMap((down) =>
    [-1, 1].map((along) => ({
      y: y + (down * separation * diameter) / 2,
      x: x + (along * separation * diameter) / 2,
      diameter,
    })),
  );

/** With grey edges, a little stray light and noise, and one hot pixel. */
function lightOf(pupils: PupilImage[], obstruction = 0): Float32Array {
  const within = (rim: number, radius: number): number => Math.min(1, Math.max(0, rim - radius + 0.5));
  const light = new Random(1).normals(SHAPE[0] * SHAPE[1], 3).map((noise, pixel) =>
    pupils.reduce((sum, { y, x, diameter }) => {
      const radius = Math.hypot(Math.floor(pixel / SHAPE[1]) - y, (pixel % SHAPE[1]) - x);
      return sum + 100 * (within(diameter / 2, radius) - within((obstruction * diameter) / 2, radius));
    }, 1 + noise),
  );
  return light.with(SHAPE[1] + 3, 900);
}

const between = (min: number, max: number) => fc.double({ min, max, noNaN: true });

it('finds four images of any size, place and obstruction to a fraction of a pixel', async () => {
  const layouts = fc.tuple(between(37, 42), between(38, 50), between(9, 28), between(1.06, 1.6), between(0, 0.5));
  await fc.assert(
    fc.property(layouts, ([y, x, diameter, separation, obstruction]) => {
      const pupils = four(y, x, diameter, separation);
      const found = pupilImagesIn(lightOf(pupils, obstruction), camera());
      const misses = pupils.flatMap((pupil, index) =>
        (['y', 'x', 'diameter'] as const).map((part) => Math.abs(pupil[part] - found[index][part])),
      );
      expect(Math.max(...misses)).toBeLessThan(0.35);
    }),
    { numRuns: 40 },
  );
});

it.each(['pixels', 'centroids'] as const)('finds the one image of a sensor that gives %s', (signal) => {
  const [found] = pupilImagesIn(lightOf([{ y: 38.2, x: 47, diameter: 61 }], 0.2), camera([], signal));
  expect(found).toEqual({ y: expect.closeTo(38.2, 0), x: expect.closeTo(47, 0), diameter: expect.closeTo(61, -0.3) });
});

const TRUE = four(40, 45, 24, 1.4);

it.each<[string, Float32Array]>([
  ['an evenly lit frame', new Float32Array(SHAPE[0] * SHAPE[1]).fill(100)],
  ['noise', new Random(1).normals(SHAPE[0] * SHAPE[1], 10)],
  ['images that the frame cuts', lightOf(four(20, 45, 24, 1.4))],
  ['three images', lightOf(TRUE.slice(1))],
])('finds none in %s', (_, light) => {
  expect(() => pupilImagesIn(light, camera())).toThrow('pupil images cannot be found');
});

it('keeps typed images that are right to the pixel, in any order, and three that hold the light', () => {
  const typed = TRUE.map(({ y, x }) => ({ y: Math.round(y), x: Math.round(x), diameter: 25 })).reverse();
  expect(pupilImagesIn(lightOf(TRUE), camera(typed))).toBe(typed);
  expect(pupilImagesIn(lightOf(TRUE.slice(1)), camera(TRUE.slice(1)))).toEqual(TRUE.slice(1));
});

it.each<[string, PupilImage[]]>([
  ['are moved', four(42, 45, 24, 1.4)],
  ['are too small', four(40, 45, 16, 2.1)],
  ['lie twice on one place', TRUE.with(1, TRUE[0])],
  ['are too few', TRUE.slice(1)],
])('refuses typed images that %s, and gives the true ones', (_, typed) => {
  expect(() => pupilImagesIn(lightOf(TRUE), camera(typed))).toThrow(/hardware.pupils are not where.*y=23.2,x=28.2/);
});

it("tells whether the lamp fills the telescope's obstruction", () => {
  expect(obstructionFill(lightOf(TRUE), camera(TRUE), 0.3)).toBeCloseTo(1, 1);
  expect(obstructionFill(lightOf(TRUE, 0.3), camera(TRUE), 0.3)).toBeCloseTo(0, 1);
});
