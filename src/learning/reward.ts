// The reward (Eq. 4): minus the variance of the next observation, and a penalty on the action that led to it.
import * as tf from '@tensorflow/tfjs';
import type { Objective } from './objective.js';

/** Minus the reward, for each sample. Both images are given by their modal coefficients. */
export function stepCost(objective: Objective, observation: tf.Tensor, action: tf.Tensor): tf.Tensor {
  const { actionPenalty } = objective.task.settings;
  return tf.add(objective.variance(observation), tf.mul(objective.variance(action), actionPenalty));
}
