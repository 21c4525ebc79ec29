import * as tf from '@tensorflow/tfjs';
import { expect, it } from 'vitest';
import { defineProgram, dot, Engine, Matrix, mean, Random } from '../compute/index.js';
import { Atmosphere } from './atmosphere.js';
import { annularPupil, circularActuatorMap, influenceProfiles } from './geometry.js';
import { karhunenLoeveBasis } from './modal-basis.js';
import { Modes } from './modes.js';
import { weatherSettings } from './settings.js';
import { relativeError, runOnce, sum } from '../../tests/support/numbers.js';

const [ACROSS, PIXELS] = [13, 48];
const geometry = {
  diameterM: 2.4,
  obstruction: 0.14,
  actuatorsAcross: ACROSS,
  actuatorMap: circularActuatorMap(ACROSS, 0.75),
  coupling: 0.2,
};
const basis = karhunenLoeveBasis(geometry, 124);
const pupil = annularPupil(PIXELS, geometry.obstruction);
const profiles = influenceProfiles(geometry, PIXELS);

const commandOf = (mode: number): Float32Array => basis.commands.subarray(mode * ACROSS ** 2, (mode + 1) * ACROSS ** 2);
const surfaceOf = (command: Float32Array): number[] =>
  profiles
    .mmul(Matrix.from1DArray(ACROSS, ACROSS, command))
    .mmul(profiles.transpose())
    .to1DArray();

function covariance(first: number[], second: number[]): number {
  const [a, b] = [first, second].map((surface) => surface.filter((_, pixel) => pupil[pixel]));
  return mean(a.map((value, pixel) => value * b[pixel])) - mean(a) * mean(b);
}

it('has modes that are orthonormal over the pupil', () => {
  const surfaces = [0, 1, 2, 30, 123].map((mode) => surfaceOf(commandOf(mode)));
  surfaces.forEach((a, i) => surfaces.forEach((b, j) => expect(covariance(a, b)).toBeCloseTo(Number(i === j), 4)));
});

it('starts with tip and tilt', () => {
  const ramp = Array.from(pupil, (_, pixel) => pixel % PIXELS);
  const shares = [0, 1].map((mode) => covariance(surfaceOf(commandOf(mode)), ramp) ** 2 / covariance(ramp, ramp));
  expect(sum(shares)).toBeGreaterThan(0.99);
});

it('fits a shape of the mirror with its own command', async () => {
  const program = defineProgram({ wavefront: [PIXELS, PIXELS] }, ({ wavefront }) => ({
    command: new Modes(basis).fit(tf.add(wavefront, 3), geometry),
  }));
  const { command } = await runOnce(program, { wavefront: Float32Array.from(surfaceOf(commandOf(7))) });
  expect(relativeError(command, commandOf(7))).toBeLessThan(1e-3);
});

it('leaves the fitting error of theory, 0.2 to 0.3 (pitch / r0)^(5/3)', async () => {
  const weather = weatherSettings.parse({ r0M: 0.2 });
  const atmosphere = new Atmosphere({ pixels: PIXELS, diameterM: 2.4, outerScaleM: 25, layerCount: 3 }, new Random(1));
  const fit = await new Engine().compile(
    defineProgram(atmosphere.shapes, (inputs) => {
      const nm = atmosphere.path(inputs);
      return { nm, command: new Modes(basis).fit(nm, geometry) };
    }),
  );
  const variances = [];
  for (let draw = 0; draw < 100; draw++) {
    atmosphere.advance(0.1, weather);
    const { nm, command } = await fit.run(atmosphere.arrays);
    const left = surfaceOf(command).map((height, pixel) => ((nm[pixel] - height) * 2 * Math.PI) / 500);
    variances.push(covariance(left, left));
  }
  expect(mean(variances)).toBeGreaterThan(0.2);
  expect(mean(variances)).toBeLessThan(0.3);
});

it('refuses more modes than the mirror has', () => {
  expect(() => karhunenLoeveBasis(geometry, 145)).toThrow(/only \d+ usable modes/);
});

it('gives as many modes as a wide obstruction leaves, if those are nearly what was asked for', () => {
  expect(karhunenLoeveBasis({ ...geometry, obstruction: 0.4 }, 124).count).toSatisfy(
    (count) => count > 110 && count < 124,
  );
});

it('has actuators that the star does not light follow their neighbours', () => {
  const { commands } = karhunenLoeveBasis({ ...geometry, obstruction: 0.45 }, 100);
  const row = (mode: number): number[] => [...commands.subarray(mode * ACROSS ** 2).subarray(6 * ACROSS, 7 * ACROSS)];
  // Of tip and tilt, the one that runs more along x. Its middle five actuators are behind the obstruction.
  const [ramp] = [0, 1].map(row).sort((a, b) => Math.abs(b[10]) - Math.abs(a[10]));
  const step = (ramp[10] - ramp[2]) / 8;
  for (const x of [4, 5, 6, 7, 8]) expect(Math.abs((ramp[x] - ramp[2]) / step - (x - 2))).toBeLessThan(0.25);
  // Focus is far from zero in the middle, where the mirror would otherwise have a hole.
  const [focus] = [2, 3, 4, 5, 6].map(row).sort((a, b) => Math.abs(b[6]) - Math.abs(a[6]));
  expect(focus[6] / focus[3]).toBeGreaterThan(1);
});

it('makes the same wavefronts with actuators of unequal gain', () => {
  const gains = Array.from(geometry.actuatorMap, (_, cell) => 1 + 0.2 * Math.sin(cell));
  const { commands, analysers } = karhunenLoeveBasis({ ...geometry, gains }, 124);
  const made = commands.subarray(7 * ACROSS ** 2, 8 * ACROSS ** 2);
  expect(
    relativeError(
      made.map((value, cell) => value * gains[cell]),
      commandOf(7),
    ),
  ).toBeLessThan(1e-5);
  expect(dot(made, analysers.subarray(7 * ACROSS ** 2))).toBeCloseTo(1, 4);
});
