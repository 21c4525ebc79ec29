// The modes that the mirror controls, and the projections on them that tensor programs use.
import * as tf from '@tensorflow/tfjs';
import { Matrix, matrixOf, symmetricEigen, toFloat32 } from '../compute/index.js';
import { actuatorCells, annularPupil, type Geometry, influenceProfiles } from './geometry.js';
import { gridCovariance } from './von-karman.js';

const PIXELS_PER_PITCH = 4;
const OUTER_SCALE_M = 25;
// Shapes that move the pupil less than this (piston, waffle, far edges) would spend stroke for nothing.
const WEAKEST_SHAPE = 0.01;

/** Piston-free modes of unit rms over the pupil and orthogonal there. Both arrays are [count, grid cells]. */
export interface ModalBasis {
  count: number;
  actuatorsAcross: number;
  /** Each mode as a mirror command. */
  commands: Float32Array;
  /** Each row, dotted with a command, gives that mode's coefficient. */
  analysers: Float32Array;
}

/** Covariance over the pupil of each pair of influence functions. */
function overlaps(geometry: Geometry, cells: number[]): Matrix {
  const across = geometry.actuatorsAcross;
  const pixels = PIXELS_PER_PITCH * (across - 1);
  const lit = annularPupil(pixels, geometry.obstruction);
  const pupil = Matrix.from1DArray(pixels, pixels, lit);
  pupil.div(pupil.sum());
  const profiles = influenceProfiles(geometry, pixels);
  const pairs = matrixOf(
    pixels,
    across ** 2,
    (pixel, pair) => profiles.get(pixel, Math.floor(pair / across)) * profiles.get(pixel, pair % across),
  );
  const means = profiles.transpose().mmul(pupil).mmul(profiles).to1DArray();
  const products = pairs.transpose().mmul(pupil).mmul(pairs);
  return matrixOf(cells.length, cells.length, (i, j) => {
    const rowPair = Math.floor(cells[i] / across) * across + Math.floor(cells[j] / across);
    const columnPair = (cells[i] % across) * across + (cells[j] % across);
    return products.get(rowPair, columnPair) - means[cells[i]] * means[cells[j]];
  });
}

/** Karhunen-Loève modes by double diagonalisation, strongest in turbulence first. */
export function karhunenLoeveBasis(geometry: Geometry, count: number): ModalBasis {
  const across = geometry.actuatorsAcross;
  const cells = actuatorCells(geometry.actuatorMap);
  const shapes = symmetricEigen(overlaps(geometry, cells));
  const usable = shapes.values.filter((value) => value >= WEAKEST_SHAPE * shapes.values[0]).length;
  if (count > usable)
    throw new RangeError(`calibration.modes is ${count}, but this mirror has only ${usable} usable modes`);

  const scaled = (power: number): Matrix =>
    matrixOf(usable, cells.length, (shape, i) => shapes.vectors.get(shape, i) * shapes.values[shape] ** power);
  const analysers = scaled(0.5);
  const covariance = gridCovariance(geometry.diameterM / (across - 1), OUTER_SCALE_M);
  const turbulence = matrixOf(cells.length, cells.length, (i, j) =>
    covariance(
      Math.floor(cells[i] / across) - Math.floor(cells[j] / across),
      (cells[i] % across) - (cells[j] % across),
    ),
  );
  const ordered = symmetricEigen(analysers.mmul(turbulence).mmul(analysers.transpose())).vectors;
  const strongest = ordered.subMatrix(0, count - 1, 0, usable - 1);

  const onGrid = (rows: Matrix): Float32Array => {
    const grid = new Float32Array(count * across ** 2);
    for (let mode = 0; mode < count; mode++) {
      cells.forEach((cell, i) => (grid[mode * across ** 2 + cell] = rows.get(mode, i)));
    }
    return grid;
  };
  return {
    count,
    actuatorsAcross: across,
    commands: onGrid(strongest.mmul(scaled(-0.5))),
    analysers: onGrid(strongest.mmul(analysers)),
  };
}

/** A basis inside one tensor program. Images are [n, 1, across, across] and coefficients [n, count]. */
export class Modes {
  private readonly commands: tf.Tensor;
  private readonly analysers: tf.Tensor;
  private readonly across: number;

  constructor({ count, actuatorsAcross, commands, analysers }: ModalBasis) {
    this.across = actuatorsAcross;
    this.commands = tf.tensor(commands, [count, actuatorsAcross ** 2]);
    this.analysers = tf.tensor(analysers, [count, actuatorsAcross ** 2]);
  }

  analyse(images: tf.Tensor): tf.Tensor {
    return tf.matMul(tf.reshape(images, [-1, this.across ** 2]), this.analysers, false, true);
  }

  synthesise(coefficients: tf.Tensor): tf.Tensor {
    return tf.reshape(tf.matMul(coefficients, this.commands), [-1, 1, this.across, this.across]);
  }

  project(images: tf.Tensor): tf.Tensor {
    return this.synthesise(this.analyse(images));
  }

  /** The command whose shape is nearest to a wavefront of [pixels, pixels], in the wavefront's units (Eq. 6). */
  fit(wavefront: tf.Tensor, geometry: Geometry): tf.Tensor {
    const [pixels] = wavefront.shape;
    const lit = annularPupil(pixels, geometry.obstruction);
    const area = lit.reduce((sum, value) => sum + value);
    const weights = tf.tensor(
      lit.map((value) => value / area),
      [pixels, pixels],
    );
    const profiles = tf.tensor(toFloat32(influenceProfiles(geometry, pixels)), [pixels, this.across]);
    const weighted = tf.mul(tf.sub(wavefront, tf.sum(tf.mul(wavefront, weights))), weights);
    const perActuator = tf.matMul(tf.matMul(profiles, weighted, true), profiles);
    return this.synthesise(tf.matMul(tf.reshape(perActuator, [1, -1]), this.commands, false, true));
  }
}
