// The simulated bench against theory, and what it refuses.
import * as tf from '@tensorflow/tfjs';
import { describe, expect, it } from 'vitest';
import { defineProgram, dot, Engine, mean, meanRow, mixRows, Random, rowsOf } from '../src/compute/index.js';
import { loadConfig } from '../src/config/index.js';
import { ensureCalibrated } from '../src/experiments/preparation.js';
import {
  annularPupil,
  karhunenLoeveBasis,
  MirrorTurbulence,
  Modes,
  nominalSurface,
  Turbulence,
} from '../src/optics/index.js';
import { reconstructionProgram } from '../src/rtc/index.js';
import { type Conditions, Simulator, telescopePupil } from '../src/sim-backend/index.js';
import { mirrorPath, registrationOf } from '../src/sim-backend/mirror.js';
import { settingsOfCalibration, Store, storedCalibration } from '../src/store/index.js';
import { emptyFolder, preparedStore } from './support/folders.js';
import { relativeError, runOnce, sum } from './support/numbers.js';
import { savedImage } from './support/reference.js';
import { basis, bench, CELLS, startSystem, tinyConfig, unwatched } from './support/tiny.js';

const calibration = (await storedCalibration(tinyConfig(), new Store(preparedStore())))!;
const FLAT = new Float32Array(CELLS);
const CALM = [
  'simulator.sky.r0M=10',
  'simulator.sky.windMPerS=0',
  'simulator.sky.outerScaleM=1',
  'simulator.sensor.photonNoise=false',
];
const variance = (values: number[]): number => mean(values.map((value) => value ** 2)) - mean(values) ** 2;

async function exposures(count: number, set: string[], changes: Partial<Conditions> = {}) {
  const simulator = await Simulator.create(tinyConfig(...set));
  await simulator.change(changes);
  const all = [];
  while (all.length < count) all.push(await simulator.expose(FLAT));
  return all;
}

it.each([
  [1.6, 0.1],
  [1.6, 0.2],
  [3.2, 0.1],
])('has a fitting error that follows (pitch / r0)^(5/3) on %d m at r0 = %d m', async (diameterM, r0M) => {
  const { firstStage, simulator } = tinyConfig();
  const geometry = { ...bench.mirror.geometry, diameterM };
  const sky = await Turbulence.create(
    { pixels: 64, diameterM, outerScaleM: 25, layerCount: 3 },
    firstStage,
    new Engine(),
    new Random(1),
  );
  const modes = karhunenLoeveBasis(geometry, 56);
  const left = await new Engine().compile(
    defineProgram(sky.shapes, (inputs) => {
      const path = sky.path(inputs);
      return {
        nm: tf.sub(path, nominalSurface(tf.reshape(new Modes(modes).fit(path, geometry), [9, 9]), geometry, 64)),
      };
    }),
  );
  const lit = annularPupil(64, geometry.obstruction);
  const variances: number[] = [];
  while (variances.length < 200) {
    await sky.advance(0.02, { ...simulator.sky, r0M });
    variances.push(
      variance(Array.from((await left.run(sky.arrays)).nm).filter((_, pixel) => lit[pixel] > 0)) *
        ((2 * Math.PI) / 500) ** 2,
    );
  }
  // An ideal square cut-off leaves 0.23, and Gaussian influence functions a little more.
  const coefficient = mean(variances) / (diameterM / 8 / r0M) ** (5 / 3);
  expect(coefficient).toBeGreaterThan(0.22);
  expect(coefficient).toBeLessThan(0.3);
});

it.each([1, 2, 2.5])("has an integrator's rejection transfer function at delay %d", async (delay) => {
  const [frequencies, gain, leak, whole] = [[10, 37, 71, 113, 190, 330], 0.4, 0.98, Math.floor(delay)];
  const lines = frequencies.map((frequencyHz) => `{frequencyHz=${frequencyHz},rmsNm=1,noll=6}`);
  const system = startSystem(
    tinyConfig(
      ...CALM,
      `bench.delayFrames=${whole}`,
      `simulator.extraDelayFrames=${delay - whole}`,
      `simulator.vibrations=[${lines.join()}]`,
    ),
  );
  await system.useCalibration(calibration);
  await system.light.select('sky');
  async function amplitudes(): Promise<number[]> {
    const first = (await system.loop.call.passFrames(1100)).first + 100;
    const series = Array.from({ length: 1000 }, (_, frame) =>
      system.loop.telemetry.copy(first + frame, 'coefficients')!,
    );
    return frequencies.map((hertz) =>
      Math.hypot(
        ...[Math.cos, Math.sin].flatMap((wave) =>
          [
            ...mixRows(
              series,
              series.map((_, frame) => wave((2 * Math.PI * hertz * frame) / 1000)),
            ),
          ].slice(2, 5),
        ),
      ),
    );
  }
  const open = await amplitudes();
  await system.loop.close({
    name: 'integrator',
    settings: { gain, leak, modeShare: 1, modalGains: [] },
    reconstructor: 'linear',
  });
  const closed = await amplitudes();
  frequencies.forEach((hertz, line) => {
    // The size of a polynomial in 1/z, given as [power, coefficient].
    const size = (terms: number[][]): number =>
      Math.hypot(
        ...[Math.cos, Math.sin].map((wave) =>
          sum(terms.map(([power, factor]) => factor * wave((2 * Math.PI * hertz * power) / 1000))),
        ),
      );
    const leaky = [
      [0, 1],
      [1, -leak],
    ];
    const theory =
      size(leaky) / size([...leaky, [whole, gain * (1 + whole - delay)], [whole + 1, gain * (delay - whole)]]);
    expect(Math.abs(closed[line] / open[line] / theory - 1), `${hertz} Hz`).toBeLessThan(0.03);
  });
});

it.each([4, 6.5, 9])('has photon noise that follows the flux at magnitude %d', async (internalMagnitude) => {
  const frames = (await exposures(1000, ['simulator.sensor.marginPixels=4'], { internalMagnitude })).map(
    ({ pixels }) => pixels,
  );
  const photons = 2.55e9 * 10 ** (-0.4 * internalMagnitude) * (Math.PI / 4) * 1.6 ** 2 * (1 - 0.14 ** 2) * 1e-3;
  expect(sum(meanRow(frames)) / photons).toBeCloseTo(1, 2);
  expect(variance(frames.map(sum)) / photons).toBeGreaterThan(0.85);
  expect(variance(frames.map(sum)) / photons).toBeLessThan(1.15);

  // Through the reconstructor R, pixels of mean m give each mode a variance of Σ R² m over the mean light squared.
  const read = await new Engine().compile(reconstructionProgram(calibration, bench.camera));
  const narrow = (await exposures(1000, [], { internalMagnitude })).map(({ pixels }) => pixels);
  const modes = await Promise.all(narrow.map(async (pixels) => (await read.run({ pixels })).coefficients));
  const [light, { reconstructor, validPixels }] = [meanRow(narrow), calibration.sensor!];
  const theory =
    sum(
      rowsOf(reconstructor, light.length).map((row) =>
        dot(
          row.map((value) => value ** 2),
          light,
        ),
      ),
    ) /
    (dot(light, validPixels) / sum(validPixels)) ** 2;
  expect(sum(Array.from(modes[0], (_, mode) => variance(modes.map((all) => all[mode])))) / theory).toBeCloseTo(1, 1);
});

it.each([0.1, 0.5])('measures the same interaction matrix when the delay has a fraction of %d', async (fraction) => {
  const config = tinyConfig(`simulator.extraDelayFrames=${fraction}`, 'calibration.findDeadActuators=false');
  const { bundle } = await ensureCalibrated(config, new Store(emptyFolder()), unwatched);
  expect(bundle.delayFrames).toBeCloseTo(2 + fraction, 1);
  expect(relativeError(bundle.interaction!, calibration.bundle.interaction!)).toBeLessThan(0.03);
});

it('adds dark current and read noise, and saturates', async () => {
  const sensor = [
    'darkElectronsPerS=20000',
    'readNoiseElectrons=3',
    'biasElectrons=100',
    'saturationElectrons=500',
  ].map((key) => `simulator.sensor.${key}`);
  const dark = (await exposures(100, sensor, { source: 'dark' })).flatMap(({ pixels }) => [...pixels]);
  expect(mean(dark)).toBeCloseTo(120, 0);
  expect(variance(dark) / (20 + 9)).toBeCloseTo(1, 1);
  expect(Math.max(...(await exposures(1, sensor))[0].pixels)).toBe(600);
  await expect(ensureCalibrated(tinyConfig(...sensor), new Store(emptyFolder()), unwatched)).rejects.toThrow(
    'saturated at 600',
  );
});

describe('a misregistered mirror', () => {
  it.each([
    [[], [0, 2]],
    [['mirrorShiftPitches=[0.5,-0.25]'], [0.5, 1.75]],
    [['mirrorScale=0.9'], [0, 1.8]],
    [['mirrorFlipped=true'], [0, -2]],
    [
      ['mirrorFlipped=true', 'mirrorRotationDeg=30'],
      [-1, -Math.sqrt(3)],
    ],
    [['mirrorRotationDeg=30'], [1, Math.sqrt(3)]],
    [
      ['mirrorRotationDeg=90', 'mirrorScale=1.1', 'mirrorShiftPitches=[0,1]'],
      [2.2, 1],
    ],
  ])('with %j puts an actuator two pitches along x at %j', async (set, expected) => {
    const { simulator } = tinyConfig(...set.map((setting) => `simulator.${setting}`));
    const program = defineProgram({ command: [9, 9] }, ({ command }) => ({
      nm: mirrorPath(command, bench.mirror, simulator, registrationOf(simulator, false)),
    }));
    const { nm } = await runOnce(program, { command: FLAT.with(4 * 9 + 6, 1) });
    const centre = [(pixel: number) => pixel >> 5, (pixel: number) => pixel % 32].map(
      (line) => sum(nm.map((height, pixel) => (height * (line(pixel) - 15.5)) / 4)) / sum(nm),
    );
    centre.forEach((pitches, axis) => expect(pitches).toBeCloseTo(expected[axis], 2));
    expect(sum(nm) / 16 / ((1000 * Math.PI * simulator.mirrorScale ** 2) / -Math.log(0.2))).toBeCloseTo(1, 2);
  });
});

it.each([
  ['telescope', 'sky', true, true],
  ['telescope', 'internal', false, false],
  ['sensor', 'internal', true, false],
  ['science', 'internal', false, true],
] as const)(
  'shows a %s error on the %s source to the sensor: %s, and to the science camera: %s',
  async (path, source, isSensed, isImaged) => {
    const [clean] = await exposures(1, CALM, { source });
    const errors = { ...tinyConfig().simulator.errors, [`${path}Nm`]: [0, 0, 30, 40] };
    const [{ pixels, strehl }] = await exposures(1, CALM, { source, errors });
    expect(relativeError(pixels, clean.pixels) > 0.05).toBe(isSensed);
    expect(strehl / clean.strehl).toBeCloseTo(isImaged ? Math.exp(-(((2 * Math.PI * 50) / 1650) ** 2)) : 1, 2);
  },
);

describe('the pupil', () => {
  it('loses to four arms their length times their width', () => {
    const [bare, armed] = [0, 0.01].map(
      (width) => telescopePupil(tinyConfig(`simulator.spiderWidth=${width}`)).area / 32 ** 2,
    );
    // From (0.07, 0) at 50.5° to the rim.
    expect((bare - armed) / (4 * 0.01 * 0.4525)).toBeCloseTo(1, 1);
  });

  it('and a static error come from files, which are known by what they hold', async () => {
    const half = Float32Array.from({ length: 1024 }, (_, pixel) => (pixel % 32 < 16 ? 255 : NaN));
    const step = half.map((lit, pixel) => lit && (pixel < 512 ? 0 : 1650 / 4));
    const files = [
      `simulator.pupilFile=${savedImage([32, 32], half)}`,
      `simulator.errors.scienceFile=${savedImage([32, 32], step)}`,
    ];
    expect((await exposures(1, files))[0].strehl).toBeCloseTo(0.5, 4);
    expect(
      (await exposures(1, files))[0].pixels.reduce((all, light) => all + light) /
        sum((await exposures(1, []))[0].pixels),
    ).toBeLessThan(0.7);
    expect(settingsOfCalibration(tinyConfig(...files))).toMatchObject({ maps: expect.stringMatching(/^\w{64}$/) });
    expect(() => tinyConfig(`simulator.pupilFile=${savedImage([2, 2], FLAT.slice(0, 4).fill(1))}`)).toThrow(
      /simulator.pupilFile .*image.fits: it is 2 pixels wide/,
    );
    expect(() => tinyConfig(`simulator.errors.sensorFile=${savedImage([32, 32], half)}`)).toThrow(
      /sensorFile .*: it holds NaN inside the pupil/,
    );
  });
});

describe('a first stage', () => {
  const stage = ['firstStage.actuatorsAcross=13', 'simulator.sky.r0M=0.1'];
  const strehl = async (...set: string[]): Promise<number> =>
    mean((await exposures(300, [...stage, ...set], { source: 'sky' })).map((exposure) => exposure.strehl));

  it('leaves only its fitting error in still air, and more the later it is', async () => {
    const fitting = Math.exp(-0.25 * (1.6 / 12 / 0.1) ** (5 / 3) * (500 / 1650) ** 2);
    expect(await strehl('simulator.sky.windMPerS=0')).toBeCloseTo(fitting, 1);
    const [quick, slow] = [await strehl(), await strehl('firstStage.everyFrames=3')];
    expect(quick).toBeLessThan(fitting - 0.02);
    expect(slow).toBeLessThan(quick - 0.1);
  });

  it("gives the bootstrap the residual that the sky's sensor meets", async () => {
    const config = tinyConfig(...stage);
    const options = {
      ...bench.mirror,
      basis,
      frameRateHz: 1000,
      outerScaleM: 25,
      layerCount: 3,
      firstStage: config.firstStage,
    };
    const played = await (
      await MirrorTurbulence.create(options, new Engine(), new Random(1))
    ).generate(config.simulator.sky, 2000);
    const met = await exposures(2000, [...stage, 'simulator.sensor.kind=ideal'], { source: 'sky' });
    const power = (shapes: Float32Array[]): number =>
      sum(shapes.flatMap((shape) => rowsOf(basis.analysers, CELLS).map((mode) => dot(mode, shape) ** 2)));
    expect(Math.abs(Math.sqrt(power(rowsOf(played, CELLS)) / power(met.map(({ pixels }) => pixels))) - 1)).toBeLessThan(
      0.1,
    );
  });
});

it('builds its optics anew for a change while it runs', async () => {
  const { sensor } = tinyConfig(...CALM, 'simulator.sensor.modulation=2').simulator;
  expect((await exposures(1, CALM, { sensor }))[0]).toEqual(
    (await exposures(1, [...CALM, 'simulator.sensor.modulation=2']))[0],
  );
  expect((await exposures(1, CALM, { sensor }))[0]).not.toEqual((await exposures(1, CALM))[0]);
});

it.each([
  ['sensor.separation=0.5', /overlap: simulator.sensor.separation is 0.5/],
  ['sensor.modulation=20', /modulation 20 needs simulator.pupilPixels of at least 80/],
  ['sky.r0M=0.015', /simulator.sky.r0M 0.015 is undersampled .* simulator.pupilPixels of at least 91/],
  ['sensor.binning=8', /binning 8 the sensor measures 100 values, too few for calibration.modes 196/],
  ['sensor.kind=zernike sensor.signal=slopes', /simulator.sensor.signal is only for a pyramid/],
  ['sensor.kind=shack-hartmann sensor.spotPixels=10', /spotPixels 10 would show each spot twice/],
  ['pupilPixels=640 sensor.binning=16 sensor.modulation=30', /need \d.\d GiB, over the limit of 2/],
  ['pupilPixels=640 sensor.binning=2', /644 × 644 pixels need 6.3 GiB, over the limit of 4/],
  ['sensor.frameShape=[40,40]', /pupils must be four images that lie inside/],
  ['actuatorGains=[1,2]', /actuatorGains needs 289 values/],
  ['vibrations=[{frequencyHz=600,rmsNm=5}]', /under half of bench.frameRateHz/],
])('refuses %s', (settings, message) => {
  expect(() => loadConfig({ set: settings.split(' ').map((setting) => `simulator.${setting}`) })).toThrow(message);
});
