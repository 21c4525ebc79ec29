// Builds modal bases. Each is a rotation of one orthonormal set: the shapes that the mirror can usefully make.
import {
  Matrix,
  matrixOf,
  orthonormalRows,
  solveSymmetric,
  symmetricEigen,
  symmetricProduct,
  times,
  timesTransposed,
} from '../compute/index.js';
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
const FITS_AT_A_TIME = 256;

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

/** The sum of an image under the influence function of each of `cells`. */
function onCells(profiles: Matrix, image: Matrix, cells: number[]): number[] {
  const sums = times(profiles.transpose(), times(image, profiles)).to1DArray();
  return cells.map((cell) => sums[cell]);
}

/** Covariance over the pupil of each pair of influence functions. */
function overlaps(geometry: Geometry, cells: number[]): Matrix {
  const across = geometry.actuatorsAcross;
  const { pixels, pupil, profiles } = sampled(geometry);
  // A pair of lines is the same in either order.
  const lines = Array.from({ length: across }, (_, line) => line);
  const pairs = lines.flatMap((high) => lines.slice(0, high + 1).map((low) => [high, low]));
  const pairOf = (a: number, b: number): number => (a < b ? pairOf(b, a) : (a * (a + 1)) / 2 + b);
  const both = matrixOf(
    pairs.length,
    pixels,
    (pair, pixel) => profiles.get(pixel, pairs[pair][0]) * profiles.get(pixel, pairs[pair][1]),
  );
  const means = onCells(profiles, pupil, cells);
  const products = timesTransposed(times(both, pupil), both);
  return matrixOf(cells.length, cells.length, (i, j) => {
    const rowPair = pairOf(Math.floor(cells[i] / across), Math.floor(cells[j] / across));
    return products.get(rowPair, pairOf(cells[i] % across, cells[j] % across)) - means[i] * means[j];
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
      vectors
        .subMatrix(0, usable - 1, 0, cells.length - 1)
        .mulColumnVector(values.slice(0, usable).map((value) => value ** power));
    [this.commands, this.analysers] = [scaled(-0.5), scaled(0.5)];
    if (usable === cells.length) return;

    const weak = vectors.subMatrix(usable, cells.length - 1, 0, cells.length - 1);
    const weakValues = values.slice(usable).map((value) => Math.max(0, value));
    const unfitted = UNFITTED_VARIANCE * (geometry.diameterM / (geometry.actuatorsAcross - 1)) ** (5 / 3);
    const withSeen = timesTransposed(this.analysers, this.turbulence);
    const amongSeen = symmetricProduct(withSeen, this.analysers);
    for (let i = 0; i < usable; i++) amongSeen.set(i, i, amongSeen.get(i, i) + unfitted * values[i]);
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
      const scales = this.cells.map((cell) => (gains?.[cell] ?? 1) ** power);
      const grid = new Float32Array(rows.rows * across ** 2);
      for (let mode = 0; mode < rows.rows; mode++)
        this.cells.forEach((cell, i) => (grid[mode * across ** 2 + cell] = rows.get(mode, i) * scales[i]));
      return grid;
    };
    return {
      count: rotation.rows,
      actuatorsAcross: across,
      commands: onGrid(this.commands, -1),
      analysers: onGrid(this.analysers, 1),
    };
  }

  /** In their order. Each candidate is a mix of the shapes, over the rms of what it stands for. */
  orthonormalised(candidates: Iterable<number[]>, count: number): ModalBasis {
    const rows = orthonormalRows(candidates, Math.min(count, this.commands.rows), LEAST_NOVELTY);
    if (rows.length === 0) throw new ValidationError('none of these modes moves the mirror within the pupil');
    return this.basis(new Matrix(rows));
  }
}

/** Karhunen-Loève modes by double diagonalisation, strongest in turbulence first. */
export function karhunenLoeveBasis(geometry: Geometry, count: number): ModalBasis {
  const shapes = new MirrorShapes(geometry, count);
  const { turbulence, analysers } = shapes;
  const ordered = symmetricEigen(symmetricProduct(times(analysers, turbulence), analysers)).vectors;
  return shapes.basis(ordered.subMatrix(0, Math.min(count, ordered.rows) - 1, 0, ordered.columns - 1));
}

/** The mirror's best fits to the Zernike polynomials, less those that it cannot tell from lower ones. */
export function zernikeBasis(geometry: Geometry, count: number): ModalBasis {
  const shapes = new MirrorShapes(geometry, count);
  const { pixels, pupil, profiles } = sampled(geometry);
  const weights = Float64Array.from(pupil.to1DArray());
  function overlapsOf(values: Float64Array): number[] {
    let [piston, power] = [0, 0];
    for (let pixel = 0; pixel < values.length; pixel++) piston += weights[pixel] * values[pixel];
    for (let pixel = 0; pixel < values.length; pixel++) power += weights[pixel] * (values[pixel] - piston) ** 2;
    const weighted = matrixOf(pixels, pixels, (y, x) => weights[y * pixels + x] * (values[y * pixels + x] - piston));
    return onCells(profiles, weighted, shapes.cells).map((sum) => sum / Math.sqrt(power));
  }
  function* fits(): Generator<number[]> {
    const polynomials = zernikePolynomials(pixels);
    for (let left = 4 * shapes.cells.length; left > 0; left -= FITS_AT_A_TIME) {
      const some = Array.from({ length: Math.min(left, FITS_AT_A_TIME) }, () => overlapsOf(polynomials.next().value));
      yield* timesTransposed(new Matrix(some), shapes.commands).to2DArray();
    }
    throw new ValidationError(`this mirror cannot make ${count} Zernike modes; lower calibration.modes`);
  }
  return shapes.orthonormalised(fits(), count);
}

/** A user's modes, each a command on the grid, made orthonormal over the pupil. Piston and repeats drop out. */
export function basisFromCommands(geometry: Geometry, commands: Float32Array[]): ModalBasis {
  const shapes = new MirrorShapes(geometry);
  const heights = commands.map((command) => shapes.cells.map((cell) => command[cell] * (geometry.gains?.[cell] ?? 1)));
  const mixes = timesTransposed(new Matrix(heights), shapes.analysers)
    .to2DArray()
    .flatMap((mix, mode) => {
      const [size, rms] = [Math.hypot(...mix), Math.hypot(...heights[mode]) / Math.sqrt(shapes.cells.length)];
      // Piston leaves only the ripple between actuators, which must not be blown up into a mode.
      return size > 2 * LEAST_NOVELTY * rms ? [mix.map((value) => value / size)] : [];
    });
  return shapes.orthonormalised(mixes, commands.length);
}
