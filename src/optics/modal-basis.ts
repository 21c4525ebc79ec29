// Builds modal bases. Each is a rotation of one orthonormal set: the shapes that the mirror can usefully make.
import { Matrix, matrixOf, solveSymmetric, symmetricEigen, times, timesTransposed } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { actuatorCells, type Geometry, influenceProfiles, pupilOnMirror } from './geometry.js';
import type { ModalBasis } from './modes.js';
import { gridCovariance } from './von-karman.js';
import { zernikePolynomials } from './zernike.js';

const PIXELS_PER_PITCH = 4;
const OUTER_SCALE_M = 25;
// Shapes that move the pupil less than this (piston, far edges, behind the obstruction) are not controlled.
const WEAKEST_SHAPE = 0.01;
// In rad² for r0 = 1 m and a pitch of 1 m: about what the mirror cannot fit. It keeps the slaving gentle.
const UNFITTED_VARIANCE = 0.1;
const MOST_SHORTFALL = 1.12;
// A mode that adds less than this share of its own rms to those before it is left out.
const LEAST_NOVELTY = 0.05;

/** The pupil as weights that sum to 1, and the influence profiles on the same grid. */
function sampled(geometry: Geometry): { pixels: number; pupil: Matrix; profiles: Matrix } {
  const spanned = PIXELS_PER_PITCH * (geometry.actuatorsAcross - 1);
  const { centre, size } = geometry.pupil ?? { centre: [0, 0], size: 1 };
  // A pupil that is off the mirror's centre, or larger, reaches beyond the outer rows.
  const margin = Math.max(
    0,
    Math.ceil(PIXELS_PER_PITCH * Math.max(...centre.map(Math.abs)) + (spanned * (size - 1)) / 2),
  );
  const pixels = spanned + 2 * margin;
  const pupil = Matrix.from1DArray(pixels, pixels, pupilOnMirror(geometry, spanned, margin));
  return { pixels, pupil: pupil.div(pupil.sum()), profiles: influenceProfiles(geometry, spanned, margin) };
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

/** Of turbulence at each pair of actuators, less its mean over them. */
function turbulenceAt({ diameterM, actuatorsAcross: across }: Geometry, cells: number[]): Matrix {
  const covariance = gridCovariance(diameterM / (across - 1), OUTER_SCALE_M);
  const whole = matrixOf(cells.length, cells.length, (i, j) =>
    covariance(
      Math.floor(cells[i] / across) - Math.floor(cells[j] / across),
      (cells[i] % across) - (cells[j] % across),
    ),
  );
  const means = whole.mean('row');
  return whole.subColumnVector(means).subRowVector(means).add(Matrix.rowVector(means).mean());
}

/**
 * Orthonormal shapes that the sensor can tell apart. To each is added as much of the weak ones as turbulence would
 * have with it, so that actuators which the star does not light follow their neighbours, under any controller.
 */
class MirrorShapes {
  readonly cells: number[];
  readonly turbulence: Matrix;
  /** Both are [shapes, actuators], for actuators of equal gain. */
  readonly commands: Matrix;
  readonly analysers: Matrix;

  constructor(
    private readonly geometry: Geometry,
    wanted = 0,
  ) {
    const cells = (this.cells = actuatorCells(geometry.actuatorMap));
    this.turbulence = turbulenceAt(geometry, cells);
    const { values, vectors } = symmetricEigen(overlaps(geometry, cells));
    const usable = values.filter((value) => value >= WEAKEST_SHAPE * values[0]).length;
    // An obstruction, a shift or a dead actuator may leave a few less than were asked for, which is no mistake.
    if (wanted > MOST_SHORTFALL * usable)
      throw new ValidationError(`calibration.modes is ${wanted}, but this mirror has only ${usable} usable modes`);
    const scaled = (power: number): Matrix =>
      matrixOf(usable, cells.length, (shape, i) => vectors.get(shape, i) * values[shape] ** power);
    [this.commands, this.analysers] = [scaled(-0.5), scaled(0.5)];
    if (usable === cells.length) return;

    const weak = vectors.subMatrix(usable, cells.length - 1, 0, cells.length - 1);
    const weakValues = values.slice(usable).map((value) => Math.max(0, value));
    const unfitted = UNFITTED_VARIANCE * (geometry.diameterM / (geometry.actuatorsAcross - 1)) ** (5 / 3);
    const withSeen = timesTransposed(this.analysers, this.turbulence);
    const amongSeen = timesTransposed(withSeen, this.analysers).add(Matrix.diag(values.slice(0, usable)).mul(unfitted));
    const following = solveSymmetric(amongSeen, timesTransposed(weak, withSeen)).transpose();
    this.commands.add(times(following, weak));
    this.analysers.add(times(following.clone().mulRowVector(weakValues), weak));

    // The weak shapes reach the pupil a little, so the overlaps are now I + U·Uᵀ. Its root has the rank of U.
    const reaching = following.mulRowVector(weakValues.map(Math.sqrt));
    const excess = symmetricEigen(times(reaching.transpose(), reaching));
    const axes = timesTransposed(reaching, excess.vectors);
    const shrinking = excess.values.map((value) => 1 / (1 + value + Math.sqrt(1 + value)));
    for (const shapes of [this.commands, this.analysers])
      shapes.sub(times(axes.clone().mulRowVector(shrinking), times(axes.transpose(), shapes)));
  }

  /** Each row of `rotation` is one mode, as a mix of the shapes. */
  basis(rotation: Matrix): ModalBasis {
    const { actuatorsAcross: across, gains } = this.geometry;
    const onGrid = (shapes: Matrix, power: number): Float32Array => {
      const rows = times(rotation, shapes);
      const grid = new Float32Array(rows.rows * across ** 2);
      for (let mode = 0; mode < rows.rows; mode++)
        this.cells.forEach(
          (cell, i) => (grid[mode * across ** 2 + cell] = rows.get(mode, i) * (gains?.[cell] ?? 1) ** power),
        );
      return grid;
    };
    return {
      count: rotation.rows,
      actuatorsAcross: across,
      commands: onGrid(this.commands, -1),
      analysers: onGrid(this.analysers, 1),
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
    if (rows.length === 0) throw new ValidationError('none of these modes moves the mirror within the pupil');
    return this.basis(new Matrix(rows));
  }
}

/** Karhunen-Loève modes by double diagonalisation, strongest in turbulence first. */
export function karhunenLoeveBasis(geometry: Geometry, count: number): ModalBasis {
  const shapes = new MirrorShapes(geometry, count);
  const { turbulence, analysers } = shapes;
  const ordered = symmetricEigen(timesTransposed(times(analysers, turbulence), analysers)).vectors;
  return shapes.basis(ordered.subMatrix(0, Math.min(count, ordered.rows) - 1, 0, ordered.columns - 1));
}

/** The mirror's best fits to the Zernike polynomials, less those that it cannot tell from lower ones. */
export function zernikeBasis(geometry: Geometry, count: number): ModalBasis {
  const shapes = new MirrorShapes(geometry, count);
  const { pixels, pupil, profiles } = sampled(geometry);
  function* fits(): Generator<number[]> {
    let left = 4 * shapes.cells.length;
    for (const values of zernikePolynomials(pixels)) {
      if (left-- === 0)
        throw new ValidationError(`this mirror cannot make ${count} Zernike modes; lower calibration.modes`);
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
  return shapes.orthonormalised(fits(), Math.min(count, shapes.commands.rows));
}

/** A user's modes, each a command on the grid, made orthonormal over the pupil. Piston and repeats drop out. */
export function basisFromCommands(geometry: Geometry, commands: Float32Array[]): ModalBasis {
  const shapes = new MirrorShapes(geometry);
  const mixes = commands.map((command) => {
    const values = shapes.cells.map((cell) => command[cell] * (geometry.gains?.[cell] ?? 1));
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
