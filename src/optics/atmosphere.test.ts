import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { defineProgram, Engine, mean, Random } from '../compute/index.js';
import { Atmosphere } from './atmosphere.js';
import { type Weather, weatherSettings } from './settings.js';
import { structureFunction } from './von-karman.js';
import { relativeError } from '../../tests/support/numbers.js';

const PIXELS = 32;
const PIXEL_M = 0.05;
const RAD_PER_NM = (2 * Math.PI) / 500;

async function sky(weather: Weather, seed = 1): Promise<(seconds: number) => Promise<Float32Array>> {
  const grid = { pixels: PIXELS, diameterM: PIXELS * PIXEL_M, outerScaleM: 25, layerCount: weather.layers.length };
  const atmosphere = new Atmosphere({ ...grid, boils: weather.boilingShare > 0 }, new Random(seed));
  const path = await new Engine().compile(
    defineProgram(atmosphere.shapes, (inputs) => ({ nm: atmosphere.path(inputs) })),
  );
  return async (seconds) => {
    atmosphere.advance(seconds, weather);
    return (await path.run(atmosphere.arrays)).nm;
  };
}

function meanSquareStep(screen: Float32Array, down: number, right: number): number {
  let sum = 0;
  for (let y = 0; y < PIXELS - down; y++) {
    for (let x = 0; x < PIXELS - right; x++)
      sum += (screen[(y + down) * PIXELS + x + right] - screen[y * PIXELS + x]) ** 2;
  }
  return (sum * RAD_PER_NM ** 2) / ((PIXELS - down) * (PIXELS - right));
}

it("has HCIPy's von Kármán structure function in theory", () => {
  const table = JSON.parse(readFileSync('tests/reference/structure_function.json', 'utf8')) as {
    separation_m: number[];
    rows: { r0_m: number; L0_m: number; rad2: number[] }[];
  };
  const ratios = table.rows.flatMap((row) =>
    table.separation_m.map((r, index) => structureFunction(r, row.r0_m, row.L0_m) / row.rad2[index]),
  );
  expect(Math.max(...ratios.map((ratio) => Math.abs(ratio - 1)))).toBeLessThan(2e-4);
});

describe('the screens', async () => {
  const weather = weatherSettings.parse({ r0M: 0.1 });
  const next = await sky(weather);
  const screens: Float32Array[] = [];
  // 400 s of sky, more than ten times an experiment.
  for (let index = 0; index < 4000; index++) screens.push(await next(0.1));
  const measured = (some: Float32Array[], down: number, right: number): number =>
    mean(some.map((screen) => meanSquareStep(screen, down, right))) /
    structureFunction(Math.hypot(down, right) * PIXEL_M, weather.r0M, 25);

  it.each([
    [0, 2],
    [2, 0],
    [3, 3],
    [0, 8],
    [8, 0],
    [0, 24],
    [24, 0],
  ])('match it %i pixels down and %i across', (down, right) => {
    expect(Math.abs(measured(screens, down, right) - 1)).toBeLessThan(0.07);
  });

  it('lose little at one pixel, where sub-pixel wind interpolates', () => {
    expect(Math.abs(measured(screens, 0, 1) - 1)).toBeLessThan(0.08);
  });

  it('do not drift in their statistics', () => {
    expect(measured(screens.slice(0, 1000), 0, 2) / measured(screens.slice(-1000), 0, 2)).toBeCloseTo(1, 1);
  });

  it('do not repeat', () => {
    const fine = (screen: Float32Array): number[] =>
      Array.from(screen.subarray(0, PIXELS - 1), (value, x) => screen[x + 1] - value);
    expect(
      Math.min(...screens.slice(1).map((screen) => relativeError(fine(screen), fine(screens[0])))),
    ).toBeGreaterThan(0.3);
  });
});

it.each([
  [0, 0, 1],
  [90, 1, 0],
  [180, 0, -1],
])('blows a layer towards %i° by quarters of a pixel', async (windDirectionDeg, down, right) => {
  const layers = [{ weight: 1, relativeSpeed: 1, directionOffsetDeg: 0 }];
  const next = await sky({ r0M: 0.1, windMPerS: PIXEL_M / 4, windDirectionDeg, layers, boilingShare: 0 });
  const steps = [];
  for (let step = 0; step <= 4; step++) steps.push(await next(1));
  const inner = [...steps[0].keys()].filter((cell) => cell > PIXELS && cell % PIXELS > 0 && cell % PIXELS < PIXELS - 1);
  const upwind = inner.map((cell) => steps[0][cell - down * PIXELS - right]);
  const errors = steps.map((screen) =>
    relativeError(
      inner.map((cell) => screen[cell]),
      upwind,
    ),
  );
  expect(errors[4]).toBeLessThan(1e-5);
  expect(errors).toEqual(errors.toSorted((a, b) => b - a));
  expect(new Set(errors).size).toBe(5);
});

it('keeps the structure function after 100,000 frames of diagonal wind, a third of a pixel each', async () => {
  const layers = [{ weight: 1, relativeSpeed: 1, directionOffsetDeg: 0 }];
  const weather = { r0M: 0.1, windMPerS: 0.37 * PIXEL_M, windDirectionDeg: 45, layers, boilingShare: 0 };
  const next = await sky(weather);
  for (let frame = 0; frame < 100_000; frame++) await next(1);
  const screens: Float32Array[] = [];
  while (screens.length < 3000) screens.push(await next(61));
  for (const [down, right] of [
    [0, 2],
    [2, 0],
    [3, 3],
    [0, 8],
    [8, 0],
    [12, 12],
  ]) {
    const theory = structureFunction(Math.hypot(down, right) * PIXEL_M, weather.r0M, 25);
    expect(Math.abs(mean(screens.map((screen) => meanSquareStep(screen, down, right))) / theory - 1)).toBeLessThan(
      0.07,
    );
  }
});

describe('turbulence that boils', () => {
  const layers = [{ weight: 1, relativeSpeed: 1, directionOffsetDeg: 0 }];
  const weather = { r0M: 0.1, windMPerS: 10, windDirectionDeg: 0, layers };

  it.each([0.5, 1])('keeps the structure function at a share of %d', async (boilingShare) => {
    const next = await sky({ ...weather, boilingShare });
    const screens: Float32Array[] = [];
    while (screens.length < 1500) screens.push(await next(0.2));
    for (const [down, right] of [
      [0, 3],
      [3, 3],
      [10, 0],
      [0, 24],
    ]) {
      const theory = structureFunction(Math.hypot(down, right) * PIXEL_M, weather.r0M, 25);
      expect(Math.abs(mean(screens.map((screen) => meanSquareStep(screen, down, right))) / theory - 1)).toBeLessThan(
        0.12,
      );
    }
  });

  it('changes about as fast as the wind would change it, but comes from no direction', async () => {
    const next = await sky({ ...weather, boilingShare: 1 });
    const screens: Float32Array[] = [];
    while (screens.length < 4000) screens.push(await next((2 * PIXEL_M) / weather.windMPerS));
    const change = (right: number): number =>
      mean(
        screens
          .slice(1)
          .flatMap((screen, frame) =>
            [100, 400, 700, 910].map((cell) => (screen[cell + right] - screens[frame][cell]) ** 2),
          ),
      );
    const ofFrozenFlow = (change(0) * RAD_PER_NM ** 2) / structureFunction(2 * PIXEL_M, weather.r0M, 25);
    expect(ofFrozenFlow).toBeGreaterThan(0.6);
    expect(ofFrozenFlow).toBeLessThan(1.1);
    expect(change(2) / change(-2)).toBeCloseTo(1, 0.7);
  });
});
