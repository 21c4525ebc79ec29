import { writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { fits, npy, transposed } from '../../tests/support/containers.js';
import { emptyFolder } from '../../tests/support/folders.js';
import { relativeError } from '../../tests/support/numbers.js';
import { basis, bench, CELLS, tinyConfig } from '../../tests/support/tiny.js';
import { joinRows, Random, rowsOf } from '../compute/index.js';
import type { CameraDescription } from '../hal/index.js';
import { blankBundle } from './bundle.js';
import { darkFramesIn, referenceIn, validPixelsIn } from './user-frames.js';
import { matrixIn } from './user-matrix.js';
import { drivenIn, flatIn, modesIn } from './user-shapes.js';

const { mirror } = bench;
const [{ actuators }, map] = [mirror, mirror.geometry.actuatorMap];
const random = new Random(1);
const outside = (values: Float32Array, fill: number): Float32Array =>
  values.map((value, index) => (map[index % CELLS] ? value : fill));
const expectSame = (actual: Float32Array, expected: Float32Array): void => {
  expect(actual).toHaveLength(expected.length);
  expect(relativeError(actual, expected)).toBeLessThan(1e-5);
};

describe('a flat', () => {
  const flat = outside(random.normals(CELLS, 0.1), 0);

  it('may have NaN outside the mirror, and not inside', () => {
    expectSame(flatIn(npy(outside(flat, NaN), [9, 9]), mirror, map), flat);
    expect(() => flatIn(npy(flat.with(31, NaN), [9, 9]), mirror, map)).toThrow('NaN for actuator [3, 4]');
  });

  it('is in the unit that it states', () => {
    const inUnit = (BUNIT: string, scale: number) =>
      flatIn(
        fits(
          flat.map((value) => scale * value),
          [9, 9],
          { BUNIT },
        ),
        mirror,
        map,
      );
    expectSame(inUnit('nm', 1000), flat);
    expectSame(inUnit('m OPD', 1e-6), flat);
    for (const unit of ['V', 'nm surface']) expect(() => inUnit(unit, 1)).toThrow(`BUNIT is "${unit}"`);
  });
});

describe('a numbered actuator map', () => {
  const byColumn = actuators.toSorted((a, b) => (a % 9) - (b % 9));
  const numbered = (cells: number[], first: number, fill: number): Uint8Array =>
    npy(
      Array.from(map, (_, cell) => (cells.includes(cell) ? first + cells.indexOf(cell) : fill)),
      [9, 9],
    );
  function configured(file: Uint8Array | string): number[] {
    const path = `${emptyFolder()}/map`;
    writeFileSync(path, file);
    return tinyConfig(`mirror.actuatorFile=${path}`).mirror.actuators.map(([y, x]) => 9 * y + x);
  }

  it.each([
    [1, 0],
    [0, -1],
    [0, NaN],
  ])('from %d, with %d elsewhere, gives the mirror its order', (first, fill) => {
    expect(configured(numbered(byColumn, first, fill))).toEqual(byColumn);
  });

  it('is refused with a gap, and a list is read by its heading', () => {
    expect(() => configured(numbered(byColumn.toSpliced(4, 0, -1), 1, 0))).toThrow('no actuator 5');
    expect(configured(`x,y\n${actuators.map((cell) => `${cell % 9},${Math.floor(cell / 9)}\n`).join('')}`)).toEqual(
      actuators,
    );
  });

  it("is imported only in the mirror's order", () => {
    expect(drivenIn(numbered(actuators.slice(1), 1, 0), mirror)).toEqual(map.with(actuators[0], 0));
    expect(() => drivenIn(numbered(byColumn, 1, 0), mirror)).toThrow('give it as mirror.actuatorFile');
  });
});

describe('a basis', () => {
  const read = (data: Float32Array, shape: number[]) => joinRows(modesIn(npy(data, shape), mirror, map));

  it.each([9, 20, actuators.length, CELLS])('of %d modes may be cells × modes or [y, x, mode]', (count) => {
    const cube = outside(random.normals(count * CELLS), 0);
    expectSame(read(cube, [count, 9, 9]), cube);
    expectSame(read(cube, [count, CELLS]), cube);
    expectSame(read(transposed(cube, count), [CELLS, count]), cube);
    expectSame(read(transposed(outside(cube, NaN), count), [9, 9, count]), cube);
  });

  it('that is square is told by its smooth modes, and otherwise has one in each column', () => {
    const count = actuators.length;
    const onActuators = (cube: Float32Array) =>
      joinRows(rowsOf(cube, CELLS).map((mode) => Float32Array.from(actuators, (cell) => mode[cell])));
    const rough = outside(random.normals(count * CELLS), 0);
    const smooth = rough.map((value, index) => basis.commands.at(index) ?? value);
    expectSame(read(onActuators(smooth), [count, count]), smooth);
    for (const cube of [smooth, rough]) expectSame(read(transposed(onActuators(cube), count), [count, count]), cube);
  });

  it('whose rows and columns could both be the modes is refused', () => {
    expect(() => read(random.normals(actuators.length * CELLS), [actuators.length, CELLS])).toThrow('ambiguous');
  });
});

describe('with slopes', () => {
  const pupils = [1.5, 5.5].flatMap((y) => [1.5, 5.5].map((x) => ({ y, x, diameter: 4 })));
  const camera: CameraDescription = { delivers: 'pixels', shape: [8, 8], pupils, signal: 'slopes' };
  const validPixels = Float32Array.from({ length: 32 }, (_, index) => Number(![0, 3, 12].includes(index % 16)));
  const bundle = { ...blankBundle(bench), modes: basis, validPixels, dark: new Float32Array(64).fill(100) };
  const matrix = random.normals(44 * 32).map((value, index) => value * validPixels[index % 32]);
  const ours = [...validPixels.keys()];
  const beside = [0, 4, 8, 12].flatMap((row) => [0, 1, 2, 3, 16, 17, 18, 19].map((index) => row + index));
  const paired = ours.slice(0, 16).flatMap((index) => [index, index + 16]);
  const valid = (places: number[]) => places.filter((place) => validPixels[place]);
  const laid = (signals: Float32Array, places: number[]) =>
    joinRows(rowsOf(signals, 32).map((row) => Float32Array.from(places, (place) => row[place])));
  const read = (file: Uint8Array, measured?: Float32Array) =>
    matrixIn(file, 'interaction', bundle, { ...bench, camera }, measured).matrix;

  it.each([
    ['side by side', beside, [4, 8]],
    ['in pairs', paired, [4, 4, 2]],
    ['over the valid ones', valid(ours), [26]],
  ])('a matrix %s is told by its shape', (_, places, shape) => {
    expectSame(read(npy(laid(matrix, places), [44, ...shape])), matrix);
    expectSame(read(npy(transposed(laid(matrix, places), 44), [...shape, 44])), matrix);
  });

  it('a flattened matrix is told by the measured one', () => {
    for (const places of [ours, beside, paired, valid(beside), valid(paired)])
      expectSame(read(npy(laid(matrix, places), [44, places.length]), matrix), matrix);
  });

  it('a matrix may be per nm, with NaN for the pixels that are not valid', () => {
    const perNm = matrix.map((value, index) => (validPixels[index % 32] ? value / 1000 : NaN));
    expectSame(read(fits(perNm, [44, 8, 4], { BUNIT: 'slope/nm' })), matrix);
    expect(() => read(fits(perNm.with(1, NaN), [44, 8, 4]))).toThrow('not finite');
  });

  it('one map of valid pixels serves for both', () => {
    expect(validPixelsIn(npy(validPixels.subarray(0, 16), [4, 4]), camera)).toEqual(validPixels);
    expect(validPixelsIn(npy(laid(validPixels, paired), [32]), camera)).toEqual(validPixels);
  });

  it('a reference may be a frame with or without its dark, and is not guessed from a vector', () => {
    // Three on the right for each one on the left is a slope of a half along x.
    const light = Array.from({ length: 64 }, (_, pixel) => (pixel % 8 < 4 ? 10 : 30));
    const slopes = validPixels.map((value, index) => (index < 16 ? value / 2 : 0));
    for (const dark of [0, 100])
      expectSame(
        referenceIn(
          npy(
            light.map((value) => value + dark),
            [8, 8],
          ),
          camera,
          bundle,
        ),
        slopes,
      );
    const vector = npy(laid(slopes, paired), [32]);
    expect(() => referenceIn(vector, camera, bundle)).toThrow('ambiguous');
    expectSame(referenceIn(vector, camera, { ...bundle, reference: slopes }), slopes);
  });

  it('a dark is one frame or several, in counts', () => {
    expect(darkFramesIn(npy(new Float32Array(192), [3, 8, 8]), camera)).toHaveLength(3);
    expect(() => darkFramesIn(fits(bundle.dark, [8, 8], { BUNIT: 'ADU/s' }), camera)).toThrow('counts in one frame');
  });
});
