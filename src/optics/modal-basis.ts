// Builds modal bases. Each is a rotation of one orthonormal set: the shapes that the mirror can usefully make.
import {
  Dense,
  denseOf,
  eigenOf,
  factorise,
  lowerProduct,
  Matrix,
  matrixOf,
  mean,
  orthonormalRows,
  product,
  solveFactorised,
  times,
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
function overlaps(geometry: Geometry, cells: number[]): Dense {
  const across = geometry.actuatorsAcross;
  const { pixels, pupil, profiles } = sampled(geometry);
  // A pair of lines is the same in either order.
  const lines = Array.from({ length: across }, (_, line) => line);
  const pairs = lines.flatMap((high) => lines.slice(0, high + 1).map((low) => [high, low]));
  const pairOf = (a: number, b: number): number => (a < b ? pairOf(b, a) : (a * (a + 1)) / 2 + b);
  const both = Dense.from(
    pairs.length,
    pixels,
    (pair, pixel) => profiles.get(pixel, pairs[pair][0]) * profiles.get(pixel, pairs[pair][1]),
  );
  const means = onCells(profiles, pupil, cells);
  const products = product(product(both, denseOf(pupil)), both, 'ABᵀ').eachRow();
  return Dense.from(cells.length, cells.length, (i, j) => {
    const rowPair = pairOf(Math.floor(cells[i] / across), Math.floor(cells[j] / across));
    return products[rowPair][pairOf(cells[i] % across, cells[j] % across)] - means[i] * means[j];
  });
}

/** Of turbulence at each pair of actuators, less its mean over them. */
function turbulenceAt({ diameterM, actuatorsAcross: across }: Geometry, cells: number[]): Dense {
  const covariance = gridCovariance(diameterM / (across - 1), OUTER_SCALE_M);
  const [y, x] = [cells.map((cell) => Math.floor(cell / across)), cells.map((cell) => cell % across)];
  const byOffset = Dense.from(across, across, covariance).eachRow();
  const between = (i: number, j: number): number => byOffset[Math.abs(y[i] - y[j])][Math.abs(x[i] - x[j])];
  const means = cells.map((_, i) => mean(cells.map((_, j) => between(i, j))));
  const overall = mean(means);
  return Dense.from(cells.length, cells.length, (i, j) => between(i, j) - means[i] - means[j] + overall);
}

/**
 * Orthonormal shapes that the sensor can tell apart. To each is added as much of the weak ones as turbulence would
 * have with it, so that actuators which the star does not light follow their neighbours, under any controller.
 */
class MirrorShapes {
  readonly cells: number[];
  readonly turbulence: Dense;
  /** Both are [shapes, actuators], for actuators of equal gain. */
  readonly commands: Dense;
  readonly analysers: Dense;

  constructor(
    private readonly geometry: Geometry,
    wanted = 0,
  ) {
    const cells = (this.cells = actuatorCells(geometry.actuatorMap));
    this.turbulence = turbulenceAt(geometry, cells);
    const { values, vectors } = eigenOf(overlaps(geometry, cells));
    const usable = values.filter((value) => value >= WEAKEST_SHAPE * values[0]).length;
    // An obstruction, a shift or a dead actuator may leave a few less than were asked for, which is no mistake.
    if (wanted > MOST_SHORTFALL * usable)
      throw new ValidationError(`calibration.modes is ${wanted}, but this mirror has only ${usable} usable modes`);
    const scaled = (power: number): Dense =>
      vectors.block(0, 0, usable).scaled(values.slice(0, usable).map((value) => value ** power));
    [this.commands, this.analysers] = [scaled(-0.5), scaled(0.5)];
    if (usable === cells.length) return;

    const weak = vectors.block(usable, 0);
    const weakValues = values.slice(usable).map((value) => Math.max(0, value));
    const unfitted = UNFITTED_VARIANCE * (geometry.diameterM / (geometry.actuatorsAcross - 1)) ** (5 / 3);
    const withSeen = product(this.analysers, this.turbulence);
    const amongSeen = lowerProduct(withSeen, this.analysers);
    amongSeen.eachRow().forEach((row, shape) => (row[shape] += unfitted * values[shape]));
    const following = solveFactorised(factorise(amongSeen), product(weak, withSeen, 'ABᵀ'));
    this.commands.addProduct(following, weak, 'AᵀB');
    this.analysers.addProduct(following.scaled(weakValues), weak, 'AᵀB');

    // The weak shapes reach the pupil a little, so the overlaps are now I + Uᵀ·U. Its root has the rank of U.
    const reaching = following.scaled(weakValues.map(Math.sqrt));
    const excess = eigenOf(lowerProduct(reaching, reaching));
    const axes = product(excess.vectors, reaching);
    const shrunk = axes.scaled(excess.values.map((value) => 1 / (1 + value + Math.sqrt(1 + value))));
    for (const shapes of [this.commands, this.analysers]) shapes.addProduct(shrunk, product(axes, shapes), 'AᵀB', -1);
  }

  /** Each row of `rotation` is one mode, as a mix of the shapes. */
  basis(rotation: Dense): ModalBasis {
    const { actuatorsAcross: across, gains } = this.geometry;
    const onGrid = (shapes: Dense, power: number): Float32Array => {
      const rows = product(rotation, shapes).eachRow();
      const scales = this.cells.map((cell) => (gains?.[cell] ?? 1) ** power);
      const grid = new Float32Array(rows.length * across ** 2);
      rows.forEach((row, mode) => {
        for (let i = 0; i < row.length; i++) grid[mode * across ** 2 + this.cells[i]] = row[i] * scales[i];
      });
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
  orthonormalised(candidates: Iterable<Float64Array>, count: number): ModalBasis {
    const rows = orthonormalRows(candidates, Math.min(count, this.commands.rows), LEAST_NOVELTY);
    if (rows.length === 0) throw new ValidationError('none of these modes moves the mirror within the pupil');
    return this.basis(Dense.of(rows));
  }
}

/** Karhunen-Loève modes by double diagonalisation, strongest in turbulence first. */
export function karhunenLoeveBasis(geometry: Geometry, count: number): ModalBasis {
  const shapes = new MirrorShapes(geometry, count);
  const { turbulence, analysers } = shapes;
  const ordered = eigenOf(lowerProduct(product(analysers, turbulence), analysers)).vectors;
  return shapes.basis(ordered.block(0, 0, Math.min(count, ordered.rows)));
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
  function* fits(): Generator<Float64Array> {
    const polynomials = zernikePolynomials(pixels);
    for (let left = 4 * shapes.cells.length; left > 0; left -= FITS_AT_A_TIME) {
      const some = Array.from({ length: Math.min(left, FITS_AT_A_TIME) }, () => overlapsOf(polynomials.next().value));
      yield* product(Dense.of(some), shapes.commands, 'ABᵀ').eachRow();
    }
    throw new ValidationError(`this mirror cannot make ${count} Zernike modes; lower calibration.modes`);
  }
  return shapes.orthonormalised(fits(), count);
}

/** A user's modes, each a command on the grid, made orthonormal over the pupil. Piston and repeats drop out. */
export function basisFromCommands(geometry: Geometry, commands: Float32Array[]): ModalBasis {
  const shapes = new MirrorShapes(geometry);
  const heights = commands.map((command) => shapes.cells.map((cell) => command[cell] * (geometry.gains?.[cell] ?? 1)));
  const mixes = product(Dense.of(heights), shapes.analysers, 'ABᵀ')
    .eachRow()
    .flatMap((mix, mode) => {
      const [size, rms] = [Math.hypot(...mix), Math.hypot(...heights[mode]) / Math.sqrt(shapes.cells.length)];
      // Piston leaves only the ripple between actuators, which must not be blown up into a mode.
      return size > 2 * LEAST_NOVELTY * rms ? [mix.map((value) => value / size)] : [];
    });
  return shapes.orthonormalised(mixes, commands.length);
}
