import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { brokenLimit } from '../../../tests/support/broken-limit.js';
import { bench } from '../../../tests/support/tiny.js';
import { Random } from '../../compute/index.js';
import { GuardedMirror, RAMP_FRAMES, Trip } from './guarded-mirror.js';

const geometry = {
  diameterM: 1,
  obstruction: 0,
  actuatorsAcross: 2,
  actuatorMap: Uint8Array.of(1, 1, 1, 0),
  coupling: 0.2,
};
const [LOW, HIGH] = [-0.65, 0.35];

function guarded(): { mirror: GuardedMirror; written: number[][] } {
  const written: number[][] = [];
  const device = { write: (command: Float32Array) => void written.push([...command]) };
  return { mirror: new GuardedMirror(device, { geometry, unitNm: 1000, strokeMin: LOW, strokeMax: HIGH }), written };
}

const shape = (value: fc.Arbitrary<number>) =>
  fc.array(value, { minLength: 4, maxLength: 4 }).map((values) => Float32Array.from(values));
const modest = fc.float({ min: -1, max: 1, noNaN: true });
const wild = fc.oneof({ arbitrary: modest, weight: 8 }, fc.float(), fc.constantFrom(NaN, Infinity, 3e38, -3e38));

it('sends only finite values within the stroke, and none to an empty cell, whatever it is given', async () => {
  const steps = fc.array(
    fc.record({ action: shape(wild), turbulence: shape(wild), leak: fc.constantFrom(0, 0.99, 1), relax: fc.boolean() }),
  );
  await fc.assert(
    fc.property(steps, (script) => {
      const { mirror, written } = guarded();
      for (const { action, turbulence, leak, relax } of script) {
        mirror.channels.turbulence.set(turbulence);
        try {
          if (relax) mirror.relax(0);
          else mirror.apply(action, leak, 0);
        } catch (error) {
          if (!(error instanceof Trip)) throw error;
        }
      }
      expect(written.flat().filter((value) => !(value >= LOW && value <= HIGH))).toEqual([]);
      expect(written.filter((command) => command[3] !== 0)).toEqual([]);
    }),
    { numRuns: 2000 },
  );
});

it('records the action as it was applied', async () => {
  await fc.assert(
    fc.property(fc.array(shape(modest)), (actions) => {
      const { mirror } = guarded();
      for (const action of actions) {
        const before = mirror.command.slice();
        mirror.apply(action, 0.9, 0);
        for (const cell of [0, 1, 2])
          expect(mirror.command[cell]).toBeCloseTo(0.9 * before[cell] + mirror.action[cell], 6);
        // The last cell has no actuator, and the published networks feed back what they put there.
        expect([mirror.command[3], mirror.action[3]]).toEqual([0, action[3]]);
      }
    }),
  );
});

it('does not wind up against a limit', () => {
  const { mirror } = guarded();
  for (let frame = 0; frame < 100; frame++) mirror.apply(Float32Array.of(1, 0, 0, 0), 1, frame);
  expect(mirror.saturated).toBe(1);
  mirror.apply(Float32Array.of(-0.1, 0, 0, 0), 1, 100);
  expect(mirror.command[0]).toBeCloseTo(HIGH - 0.1);
});

it('sends nothing of an action that is not finite', () => {
  const { mirror, written } = guarded();
  expect(() => mirror.apply(Float32Array.of(0.1, NaN, 0, 0), 1, 0)).toThrow(Trip);
  expect(written).toEqual([]);
});

it('goes to flat in equal steps', () => {
  const { mirror, written } = guarded();
  mirror.apply(Float32Array.of(-0.5, 0, 0, 0), 1, 0);
  while (!mirror.isRelaxed) mirror.relax(0);
  expect(written).toHaveLength(RAMP_FRAMES + 1);
  written.forEach(([value], step) => expect(value).toBeCloseTo(-0.5 * (1 - step / RAMP_FRAMES)));
});

function limited(limits: object, refuses = (): boolean => false) {
  const description = { ...bench.mirror, ...limits };
  const taken: Float32Array[] = [new Float32Array(81)];
  const write = (command: Float32Array): boolean => !refuses() && taken.push(command.slice()) > 0;
  return { mirror: new GuardedMirror({ write }, description), description, taken };
}

it("keeps every limit that the owner states, also past a driver's refusals, and ends at the flat", async () => {
  const limit = (min: number, max: number) => fc.option(fc.double({ min, max, noNaN: true }), { nil: undefined });
  const stated = fc.record({
    maxNeighbourStep: limit(0.01, 3),
    maxFrameStep: limit(0.05, 3),
    maxTotalStroke: limit(1, 99),
  });
  await fc.assert(
    fc.property(stated, fc.nat(), (limits, seed) => {
      const random = new Random(seed);
      const { mirror, description, taken } = limited(limits, () => random.below(10) === 0);
      for (let frame = 0; frame < 40; frame++)
        mirror.apply(random.normals(81, 10 ** random.uniform(-2, 1)), 0.99, frame);
      for (mirror.resumeFrom(mirror.command); !mirror.isRelaxed;) mirror.relax(0);
      expect(taken.slice(1).flatMap((command, last) => brokenLimit(command, taken[last], description) ?? [])).toEqual(
        [],
      );
      expect(taken.at(-1)!.map(Math.abs)).toEqual(new Float32Array(81));
    }),
    { numRuns: 200 },
  );
});

it.each([
  // The mean of the allowed shapes under it (0.6 on a floor of 0) and over it (2 on slopes of 0.6).
  [{ maxNeighbourStep: 0.6 }, [1.3, 0.7, 0.4, 0.1, 0], 25],
  [{ maxFrameStep: 0.5 }, [0.5, 0, 0, 0, 0], 0],
  [{ maxTotalStroke: 0.5 }, [0.5, 0, 0, 0, 0], 1],
])('feeds back what %o cuts from a poke of 2', (limits, row, saturated) => {
  const { mirror } = limited(limits);
  mirror.apply(
    Float32Array.from({ length: 81 }, (_, cell) => (cell === 40 ? 2 : 0)),
    1,
    0,
  );
  for (const values of [mirror.command, mirror.action, mirror.channels.loop])
    expect([...values.subarray(40, 45)]).toEqual(row.map((value) => expect.closeTo(value, 3)));
  expect(mirror.saturated).toBe(saturated);
});
