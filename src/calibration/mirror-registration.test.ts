import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { Random } from '../compute/index.js';
import { signalProcessing } from '../hal/index.js';
import { circularActuatorMap, gridPoints, onMirror, onPupil, type Point, type Registration } from '../optics/index.js';
import { cellsToLocate, registrationFrom } from './mirror-registration.js';

const [ACROSS, SIDE] = [17, 40];
const actuatorMap = circularActuatorMap(ACROSS, 0.75);
const cells = cellsToLocate(
  { diameterM: 3.2, obstruction: 0.2, actuatorsAcross: ACROSS, actuatorMap, coupling: 0.2 },
  actuatorMap,
);
const processing = signalProcessing({
  delivers: 'pixels',
  shape: [SIDE, SIDE],
  pupils: [{ y: 19.5, x: 19.5, diameter: 32 }],
  signal: 'pixels',
});

const bumpAt = ([y, x]: Point): Float32Array =>
  Float32Array.from(gridPoints(SIDE), ([row, column]) => 0.2 ** ((row / 2 - y) ** 2 + (column / 2 - x) ** 2));

const between = (min: number, max: number) => fc.double({ min, max, noNaN: true });
const registrations: fc.Arbitrary<Registration> = fc.record({
  isFlipped: fc.boolean(),
  turnDeg: between(-180, 180),
  scale: between(0.85, 1.08),
  shiftPitches: fc.tuple(between(-0.6, 0.6), between(-0.6, 0.6)),
});

it('finds any turn, flip, scale and shift, though a poked actuator is dead', async () => {
  await fc.assert(
    fc.property(registrations, (truth) => {
      const responses = cells.map((cell) => bumpAt(onPupil(truth, gridPoints(ACROSS)[cell])));
      const found = registrationFrom(cells, responses.with(3, new Random(1).normals(SIDE ** 2)), processing, ACROSS)!;
      expect(found.isFlipped).toBe(truth.isFlipped);
      expect(onMirror(found, onPupil(truth, [8, -3]))).toEqual([expect.closeTo(8, 0.5), expect.closeTo(-3, 0.5)]);
    }),
    { numRuns: 25 },
  );
});

it('finds none for actuators that are wired in another order', () => {
  const places = cells.map((_, index) => gridPoints(ACROSS)[cells[(index * index + 3) % cells.length]]);
  expect(registrationFrom(cells, places.map(bumpAt), processing, ACROSS)).toBeUndefined();
});
