// The modes that the mirror controls, and the projections on them.
import * as tf from '@tensorflow/tfjs';
import { toFloat32 } from '../compute/index.js';
import { annularPupil, type Geometry, influenceProfiles } from './geometry.js';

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
