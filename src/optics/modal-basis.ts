// Builds modal bases. Each is a rotation of one orthonormal set: the shapes that the mirror can usefully make.
import { Matrix, matrixOf, symmetricEigen, times, timesTransposed } from '../compute/index.js';
import { actuatorCells, annularPupil, type Geometry, influenceProfiles } from './geometry.js';
import type { ModalBasis } from './modes.js';
import { gridCovariance } from './von-karman.js';
import { zernikePolynomials } from './zernike.js';

const PIXELS_PER_PITCH = 4;
const OUTER_SCALE_M = 25;
// Shapes that move the pupil less than this (piston, waffle, far edges) would spend stroke for nothing.
const WEAKEST_SHAPE = 0.01;
// A mode that adds less than this share of its own rms to those before it is left out.
const LEAST_NOVELTY = 0.05;

/** The pupil as weights that sum to 1, and the influence profiles on the same grid. */
function sampled(geometry: Geometry): { pixels: number; pupil: Matrix; profiles: Matrix } {
  const pixels = PIXELS_PER_PITCH * (geometry.actuatorsAcross - 1);
  const pupil = Matrix.from1DArray(pixels, pixels, annularPupil(pixels, geometry.obstruction));
  return { pixels, pupil: pupil.div(pupil.sum()), profiles: influenceProfiles(geometry, pixels) };
}

/** For each grid cell, the share of its influence that falls in the pupil, where 1 is the best lit actuator's. */
export function illumination(geometry: Geometry): number[] {
  const { pupil, profiles } = sampled(geometry);
  const squared = Matrix.mul(profiles, profiles);
  const variances = squared.transpose().mmul(pupil).mmul(squared);
  return variances.div(variances.max()).sqrt().to1DArray();
}

/** Covariance over the pupil of each pair of influence functions. */
function overlaps(geometry: Geometry, cells: number[]): Matrix {
  const across = geometry.actuatorsAcross;
  const { pixels, pupil, profiles } = sampled(geometry);
  const pairs = matrixOf(
    pixels,
    across ** 2,
    (pixel, pair) => profiles.get(pixel, Math.floor(pair / across)) * profiles.get(pixel, pair % across),
  );
  const means = profiles.transpose().mmul(pupil).mmul(profiles).to1DArray();
  const products = times(times(pairs.transpose(), pupil), pairs);
  return matrixOf(cells.length, cells.length, (i, j) => {
    const rowPair = Math.floor(cells[i] / across) * across + Math.floor(cells[j] / across);
    const columnPair = (cells[i] % across) * across + (cells[j] % across);
    return products.get(rowPair, columnPair) - means[cells[i]] * means[cells[j]];
  });
}

class MirrorShapes {
  readonly cells: number[];
  /** Both are [shapes, actuators]. */
  readonly commands: Matrix;
  readonly analysers: Matrix;

  constructor(
    private readonly geometry: Geometry,
    wanted = 0,
  ) {
    this.cells = actuatorCells(geometry.actuatorMap);
    const { values, vectors } = symmetricEigen(overlaps(geometry, this.cells));
    const usable = values.filter((value) => value >= WEAKEST_SHAPE * values[0]).length;
    if (wanted > usable)
      throw new RangeError(`calibration.modes is ${wanted}, but this mirror has only ${usable} usable modes`);
    const scaled = (power: number): Matrix =>
      matrixOf(usable, this.cells.length, (shape, i) => vectors.get(shape, i) * values[shape] ** power);
    [this.commands, this.analysers] = [scaled(-0.5), scaled(0.5)];
  }

  /** Each row of `rotation` is one mode, as a mix of the shapes. */
  basis(rotation: Matrix): ModalBasis {
    const across = this.geometry.actuatorsAcross;
    const onGrid = (shapes: Matrix): Float32Array => {
      const rows = times(rotation, shapes);
      const grid = new Float32Array(rows.rows * across ** 2);
      for (let mode = 0; mode < rows.rows; mode++)
        this.cells.forEach((cell, i) => (grid[mode * across ** 2 + cell] = rows.get(mode, i)));
      return grid;
    };
    return {
      count: rotation.rows,
      actuatorsAcross: across,
      commands: onGrid(this.commands),
      analysers: onGrid(this.analysers),
    };
  }

  /** Gram-Schmidt, which keeps the order. Each candidate is a mix of the shapes, over the rms of what it stands for. */
  orthonormalised(candidates: Iterable<number[]>, count: number): ModalBasis {
    const rows: number[][] = [];
    for (const mix of candidates) {
      for (const row of rows) {
        const overlap = row.reduce((sum, value, shape) => sum + value * mix[shape], 0);
        row.forEach((value, shape) => (mix[shape] -= overlap * value));
      }
      const novelty = Math.hypot(...mix);
      if (novelty > LEAST_NOVELTY) rows.push(mix.map((value) => value / novelty));
      if (rows.length === count) break;
    }
    if (rows.length === 0) throw new RangeError('none of these modes moves the mirror within the pupil');
    return this.basis(new Matrix(rows));
  }
}

/** Karhunen-Loève modes by double diagonalisation, strongest in turbulence first. */
export function karhunenLoeveBasis(geometry: Geometry, count: number): ModalBasis {
  const across = geometry.actuatorsAcross;
  const shapes = new MirrorShapes(geometry, count);
  const { cells, analysers } = shapes;
  const covariance = gridCovariance(geometry.diameterM / (across - 1), OUTER_SCALE_M);
  const turbulence = matrixOf(cells.length, cells.length, (i, j) =>
    covariance(
      Math.floor(cells[i] / across) - Math.floor(cells[j] / across),
      (cells[i] % across) - (cells[j] % across),
    ),
  );
  const ordered = symmetricEigen(timesTransposed(times(analysers, turbulence), analysers)).vectors;
  return shapes.basis(ordered.subMatrix(0, count - 1, 0, ordered.columns - 1));
}

/** The mirror's best fits to the Zernike polynomials, less those that it cannot tell from lower ones. */
export function zernikeBasis(geometry: Geometry, count: number): ModalBasis {
  const shapes = new MirrorShapes(geometry, count);
  const { pixels, pupil, profiles } = sampled(geometry);
  function* fits(): Generator<number[]> {
    let left = 4 * shapes.cells.length;
    for (const values of zernikePolynomials(pixels)) {
      if (left-- === 0) throw new RangeError(`this mirror cannot make ${count} Zernike modes; lower calibration.modes`);
      const wavefront = Matrix.from1DArray(pixels, pixels, values);
      const weighted = Matrix.mul(wavefront.sub(wavefront.dot(pupil)), pupil);
      const perCell = profiles
        .transpose()
        .mmul(weighted)
        .mmul(profiles)
        .div(Math.sqrt(weighted.dot(wavefront)))
        .to1DArray();
      yield shapes.commands.mmul(Matrix.columnVector(shapes.cells.map((cell) => perCell[cell]))).to1DArray();
    }
  }
  return shapes.orthonormalised(fits(), count);
}

/** A user's modes, each a command on the grid, made orthonormal over the pupil. Piston and repeats drop out. */
export function basisFromCommands(geometry: Geometry, commands: Float32Array[]): ModalBasis {
  const shapes = new MirrorShapes(geometry);
  const mixes = commands.map((command) => {
    const values = shapes.cells.map((cell) => command[cell]);
    const mix = shapes.analysers.mmul(Matrix.columnVector(values));
    // Piston leaves only the ripple between actuators, which must not be blown up into a mode.
    const rms = Math.hypot(...values) / Math.sqrt(values.length);
    return mix.norm() > 2 * LEAST_NOVELTY * rms ? mix.div(mix.norm()).to1DArray() : [];
  });
  return shapes.orthonormalised(
    mixes.filter((mix) => mix.length > 0),
    commands.length,
  );
}
