// How the size of an error is measured, for every loss.
import * as tf from '@tensorflow/tfjs';
import { type ModalBasis, Modes } from '../optics/index.js';
import type { ObjectiveSettings } from './settings.js';

/** What every training program is built from. */
export interface Task {
  basis: ModalBasis;
  unitNm: number;
  settings: ObjectiveSettings;
}

export class Objective {
  readonly modes: Modes;

  /** `scale` is a typical error in command units; it keeps losses, and so the gradient clip, near 1. */
  constructor(
    readonly task: Task,
    private readonly scale: number,
  ) {
    this.modes = new Modes(task.basis);
  }

  /** One variance per sample, of the controlled part of images given by their modal coefficients. */
  variance(coefficients: tf.Tensor): tf.Tensor {
    if (this.task.settings.metric === 'wavefront') return tf.sum(tf.square(coefficients), 1);
    const images = this.modes.synthesise(coefficients);
    return tf.div(tf.sum(tf.square(images), [1, 2, 3]), this.task.basis.actuatorsAcross ** 2);
  }

  loss(variances: tf.Tensor): tf.Tensor {
    const floor = (this.task.settings.lossFloorNm / this.task.unitNm) ** 2;
    const perSample = floor > 0 ? tf.log(tf.add(tf.div(variances, floor), 1)) : tf.div(variances, this.scale ** 2);
    return tf.div(tf.sum(perSample), perSample.size);
  }

  mismatch(estimate: tf.Tensor, truth: tf.Tensor): tf.Tensor {
    return this.loss(this.variance(this.modes.analyse(tf.sub(estimate, truth))));
  }
}

export function batchOf({ basis, settings }: Task, planes: number): number[] {
  return [settings.batch, planes, basis.actuatorsAcross, basis.actuatorsAcross];
}
