// What sets the simulator's lamp apart from its sky, and its mirror and camera from their descriptions.
import { describe, expect, it } from 'vitest';
import { defineProgram, meanRow } from '../src/compute/index.js';
import { loadConfig } from '../src/config/index.js';
import { gridPoints } from '../src/optics/index.js';
import { type Conditions, registrationOf, Simulator } from '../src/sim-backend/index.js';
import { mirrorPath } from '../src/sim-backend/mirror.js';
import { relativeError, runOnce, sum } from './support/numbers.js';
import { savedImage } from './support/reference.js';
import { bench, CELLS, tinyConfig } from './support/tiny.js';
import { asSetting } from './support/unmatched.js';

const FLAT = new Float32Array(CELLS);
const RIPPLE = FLAT.map((_, cell) => 0.05 * Math.sin(cell));
const CALM = ['sky.r0M=10', 'sky.windMPerS=0', 'sky.outerScaleM=1', 'sky.magnitude=0', 'sensor.photonNoise=false'];
const SKY = { source: 'sky' } as const;

const configWith = (set: string[]) =>
  tinyConfig(...[...CALM, ...set].map((setting) => (setting.startsWith('bench') ? setting : `simulator.${setting}`)));

async function simulatorWith(set: string[], changes: Partial<Conditions> = {}): Promise<Simulator> {
  const simulator = await Simulator.create(configWith(set));
  await simulator.change(changes);
  return simulator;
}

const frameOf = async (...[set, changes]: Parameters<typeof simulatorWith>): Promise<Float32Array> =>
  (await (await simulatorWith(set, changes)).expose(RIPPLE)).pixels;

const saved = (header: object, shape: number[], values: number[]): string =>
  savedImage(shape, Float32Array.from(values), 'image', header);

it('gives the lamp a pupil, a colour and a brightness of its own', async () => {
  const own = ['bench.obstruction=0.4', 'bench.lampWavelengthNm=600', 'lamp.obstruction=0', 'lamp.magnitude=1'];
  const asked = await frameOf(['bench.obstruction=0', 'sensor.wavelengthNm=600'], { internalMagnitude: 1 });
  // The pixelated annulus is not exactly the area that it stands for.
  expect(relativeError(await frameOf(own, { internalMagnitude: 9 }), asked)).toBeLessThan(0.02);
  expect(await frameOf(own, SKY)).toEqual(await frameOf(['bench.obstruction=0.4'], SKY));
});

it("makes the star's frame the mean over its band", async () => {
  const colours = await Promise.all([600, 800, 1000].map((nm) => frameOf([`sensor.wavelengthNm=${nm}`], SKY)));
  expect(relativeError(await frameOf(['bench.skyBandNm=[600,1000]'], SKY), meanRow(colours))).toBeLessThan(1e-5);
  expect(relativeError(colours[1], meanRow(colours))).toBeGreaterThan(0.005);
});

it('has flexure only on the sky', async () => {
  expect(await frameOf(['flexurePitches=[0.3,0.1]'])).toEqual(await frameOf([]));
  expect(await frameOf(['flexurePitches=[0.3,0.1]'], SKY)).toEqual(
    await frameOf(['mirrorShiftPitches=[0.3,0.1]'], SKY),
  );
});

it('counts with a gain, a flat field and whole numbers', async () => {
  const plain = await frameOf([]);
  const counts = await frameOf([
    'sensor.countsPerElectron=2.5',
    'sensor.flatFieldScatter=0.05',
    'sensor.wholeCounts=true',
  ]);
  expect(counts.every(Number.isInteger)).toBe(true);
  const sensitivity = counts.map((value, pixel) => value / 2.5 / plain[pixel]);
  expect(
    relativeError(
      sensitivity,
      plain.map(() => 1),
    ),
  ).toBeCloseTo(0.05, 2);
});

describe('placed pupil images', () => {
  const placed = (change: (pupil: (typeof bench.camera.pupils)[number]) => object, side = 20): string[] => [
    `sensor.frameShape=[${side},${side}]`,
    `sensor.pupils=${asSetting(bench.camera.pupils.map((pupil) => ({ ...pupil, ...change(pupil) })))}`,
  ];

  it('on whole pixels are the binned ones', async () => {
    expect(relativeError(await frameOf(placed(() => ({}))), await frameOf([]))).toBeLessThan(1e-5);
  });

  it('move by fractions of a pixel, and keep their light at another size', async () => {
    const [plain, moved] = [await frameOf([]), await frameOf(placed(({ x }) => ({ x: x + 0.25 })))];
    // A quarter of a pixel is one sample, so each pixel trades a quarter of its area with its neighbour.
    const centre = (frame: Float32Array): number => sum(frame.map((light, pixel) => light * (pixel % 20))) / sum(frame);
    expect(centre(moved) - centre(plain)).toBeCloseTo(0.25, 0.8);
    const larger = placed(({ y, x }) => ({ y: 1.3 * (y + 0.5) - 0.5, x: 1.3 * (x + 0.5) - 0.5, diameter: 10.4 }), 26);
    expect(sum(await frameOf(larger)) / sum(plain)).toBeCloseTo(1, 4);
  });
});

describe('the mirror', () => {
  async function surface(command: Float32Array, ...set: string[]): Promise<Float32Array> {
    const { simulator } = configWith(set);
    const program = defineProgram({ command: [9, 9] }, (inputs) => ({
      nm: mirrorPath(inputs.command, bench.mirror, simulator, registrationOf(simulator, false)),
    }));
    return (await runOnce(program, { command })).nm;
  }
  const poke = FLAT.with(40, 2);

  it('has gains and a quadratic term', async () => {
    const changed = await surface(
      poke,
      'quadraticPerUm=0.1',
      `actuatorGains=[${FLAT.map(() => 1)
        .with(40, -0.5)
        .join()}]`,
    );
    expect(sum(changed) / sum(await surface(poke))).toBeCloseTo(-0.5 * 1.2, 4);
  });

  it.each([0, 30])('takes a measured influence function, which turns with it by %d°', async (turnDeg) => {
    // Wider along x, with a dip, saved upside down and in other units.
    const heightAt = (y: number, x: number): number =>
      1.2 * 0.1 ** (y * y + 0.5 * x * x) - 0.2 * 0.6 ** (y * y + x * x);
    const file = saved(
      { PITCH: 10 },
      [81, 81],
      gridPoints(81).map(([y, x]) => -7 * heightAt(y / 10, x / 10)),
    );
    const [sin, cos] = [Math.sin, Math.cos].map((part) => part((turnDeg * Math.PI) / 180));
    const expected = gridPoints(32).map(([y, x]) => 2000 * heightAt((y * cos - x * sin) / 4, (x * cos + y * sin) / 4));
    expect(
      relativeError(await surface(poke, `influenceFile=${file}`, `mirrorRotationDeg=${turnDeg}`), expected),
    ).toBeLessThan(0.015);
  });

  it('refuses one without its pitch, or off the middle', () => {
    const corner = Array.from({ length: 81 }, (_, pixel) => Number(pixel === 0));
    expect(() => configWith([`influenceFile=${saved({}, [9, 9], corner)}`])).toThrow(
      /influenceFile .*needs a card PITCH/,
    );
    expect(() => configWith([`influenceFile=${saved({ PITCH: 2 }, [9, 9], corner)}`])).toThrow('peak in the middle');
  });
});

it.each([
  [
    [3, 2],
    [0.05, 0, 0, 0.03, -0.05, -0.03],
  ],
  [
    [2, 3],
    [0.05, 0, -0.05, 0, 0.03, -0.03],
  ],
])('plays recorded tip and tilt of shape %j, there and back', async (shape, microns) => {
  const simulator = await simulatorWith([`vibrationFile=${saved({ BUNIT: 'um' }, shape, microns)}`], SKY);
  for (const nm of [50, 30, Math.hypot(50, 30), 30, 50]) {
    const { strehl } = await simulator.expose(FLAT);
    expect((1650 / (2 * Math.PI)) * Math.sqrt(-Math.log(strehl))).toBeCloseTo(nm, -0.8);
  }
});

it('has all of them in the preset `realistic`', async () => {
  const config = loadConfig({ preset: 'realistic' });
  const simulator = await Simulator.create(config);
  const { pixels, strehl } = await simulator.expose(new Float32Array(17 ** 2));
  expect([pixels.length, pixels.every(Number.isInteger), strehl]).toEqual([62 * 66, true, expect.closeTo(1, 4)]);
});
