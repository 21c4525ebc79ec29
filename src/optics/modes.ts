// The modes that the mirror controls, and the projections on them.
import * as tf from '@tensorflow/tfjs';
import {
  defineProgram,
  Matrix,
  mixesOfRows,
  mixRows,
  type Program,
  rowsOf,
  timesRows,
  toFloat32,
} from '../compute/index.js';
import { type Geometry, influenceProfiles, pupilOnMirror } from './geometry.js';

/** Piston-free modes of unit rms over the pupil and orthogonal there. Both arrays are [count, grid cells]. */
export interface ModalBasis {
  count: number;
  actuatorsAcross: number;
  /** Each mode as a mirror command. */
  commands: Float32Array;
  /** Each row, dotted with a command, gives that mode's coefficient. */
  analysers: Float32Array;
}

export function firstModes({ actuatorsAcross, commands, analysers }: ModalBasis, count: number): ModalBasis {
  const length = count * actuatorsAcross ** 2;
  return { count, actuatorsAcross, commands: commands.subarray(0, length), analysers: analysers.subarray(0, length) };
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
    const lit = pupilOnMirror(geometry, pixels);
    const area = lit.reduce((sum, value) => sum + value);
    const weights = tf.tensor(
      lit.map((value) => value / area),
      [pixels, pixels],
    );
    const profiles = tf.tensor(toFloat32(influenceProfiles(geometry, pixels)), [pixels, this.across]);
    const weighted = tf.mul(tf.sub(wavefront, tf.sum(tf.mul(wavefront, weights))), weights);
    const perActuator = tf.matMul(tf.matMul(profiles, weighted, true), profiles);
    const perCommand = tf.mul(tf.reshape(perActuator, [1, -1]), geometry.gains ?? 1);
    return this.synthesise(tf.matMul(perCommand, this.commands, false, true));
  }
}

interface ModalStages {
  analysis: Program<'image', 'coefficients'>;
  synthesis: Program<'coefficients', 'projected'>;
}

const stages = new WeakMap<ModalBasis, ModalStages>();

/** For one image. Each is made once for a basis, so that a frame holds one copy of its matrix however often it is used. */
export const modalStages = (basis: ModalBasis): ModalStages =>
  stages.getOrInsertComputed(basis, ({ actuatorsAcross: across, count }) => ({
    analysis: defineProgram({ image: [1, 1, across, across] }, ({ image }) => ({
      coefficients: new Modes(basis).analyse(image),
    })),
    synthesis: defineProgram({ coefficients: [1, count] }, ({ coefficients }) => ({
      projected: new Modes(basis).synthesise(coefficients),
    })),
  }));

/** The stages from an `image` to its `coefficients`, and to itself as `projected` on the modes. */
export const projectionStages = (basis: ModalBasis): Program[] => Object.values(modalStages(basis));

/** As `Modes.analyse` and `Modes.synthesise`, for one image outside a program. Modes that are left out are zero. */
export const coefficientsOf = ({ analysers }: ModalBasis, image: Float32Array): Float32Array =>
  timesRows(analysers, image);
export const commandOf = ({ commands, actuatorsAcross }: ModalBasis, coefficients: Float32Array): Float32Array =>
  mixRows(rowsOf(commands, actuatorsAcross ** 2), coefficients);

/** From a matrix with a row for each of `cells`: an interaction matrix by `commands`, a reconstructor by `analysers`. */
export function byMode(
  basis: ModalBasis,
  by: 'commands' | 'analysers',
  cells: number[],
  rows: Float32Array[],
): Float32Array {
  const weights = rowsOf(basis[by], basis.actuatorsAcross ** 2).map((mode) => cells.map((cell) => mode[cell]));
  return mixesOfRows(rows, new Matrix(weights));
}
