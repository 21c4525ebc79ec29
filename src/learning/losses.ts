// The gradients of PO4AO (Eq. 11 and 12), and of imitating the expert.
import * as tf from '@tensorflow/tfjs';
import { type Shape, take } from '../compute/index.js';
import { type Architecture, forward, type Layers, unpack, weightCount } from './network.js';
import { batchOf, Objective, type Task } from './objective.js';
import { gradientProgram, type GradientProgram } from './optimiser.js';
import { policyArchitecture, type PolicyDescription, rawAction, type State, statePlanes } from './policy.js';
import { stepCost } from './reward.js';

type Window = 'observations' | 'actions';

export function dynamicsArchitecture(description: PolicyDescription): Architecture {
  return { ...policyArchitecture(description), inputPlanes: 2 * description.history };
}

function windowShapes({ history }: PolicyDescription, task: Task): Record<Window, Shape> {
  return { observations: batchOf(task, history), actions: batchOf(task, history) };
}

function stateIn(window: Record<Window, tf.Tensor>, description: PolicyDescription): State {
  const past = description.history - 1;
  const observations = tf.mul(window.observations, 1 / description.observationScale);
  return {
    observation: take(observations, 1, past, 1),
    pastObservations: [take(observations, 1, 0, past)],
    pastActions: [tf.mul(take(window.actions, 1, 0, past), 1 / description.actionScale)],
  };
}

const actionIn = (window: Record<Window, tf.Tensor>, { history }: PolicyDescription): tf.Tensor =>
  take(window.actions, 1, history - 1, 1);

/** The next observation in command units, as the mean of the models. */
function predict(models: Layers[], state: State, action: tf.Tensor, description: PolicyDescription): tf.Tensor {
  const planes = [...statePlanes(state), tf.mul(action, 1 / description.actionScale)];
  const total = models
    .map((layers) => forward(layers, tf.concat(planes, 1), description))
    .reduce((sum, next) => tf.add(sum, next));
  return tf.mul(total, description.observationScale / models.length);
}

function advance(state: State, action: tf.Tensor, observation: tf.Tensor, description: PolicyDescription): State {
  const push = ([oldest, ...rest]: tf.Tensor[], newest: tf.Tensor): tf.Tensor[] => {
    const kept = oldest.shape[1]! - 1;
    return [...(kept > 0 ? [take(oldest, 1, 1, kept)] : []), ...rest, newest];
  };
  return {
    observation: tf.mul(observation, 1 / description.observationScale),
    pastObservations: push(state.pastObservations, state.observation),
    pastActions: push(state.pastActions, tf.mul(action, 1 / description.actionScale)),
  };
}

/** Eq. 11, for one member of the ensemble. */
export function dynamicsGradient(description: PolicyDescription, task: Task): GradientProgram<Window | 'next'> {
  const shapes = { ...windowShapes(description, task), next: batchOf(task, 1) };
  return gradientProgram(dynamicsArchitecture(description), shapes, (layers, batch) => {
    const predicted = predict([layers], stateIn(batch, description), actionIn(batch, description), description);
    return new Objective(task, description.observationScale).mismatch(predicted, batch.next);
  });
}

/** Eq. 12: back-propagation through a roll-out of the frozen ensemble, whose weights lie end to end in `ensemble`. */
export function policyGradient(description: PolicyDescription, task: Task): GradientProgram<Window | 'ensemble'> {
  const { ensemble, horizon } = task.settings;
  const dynamics = dynamicsArchitecture(description);
  const shapes = { ...windowShapes(description, task), ensemble: [ensemble * weightCount(dynamics)] };
  return gradientProgram(policyArchitecture(description), shapes, (layers, batch) => {
    const objective = new Objective(task, description.observationScale);
    const { modes } = objective;
    const models = tf.split(batch.ensemble, ensemble).map((weights) => unpack(weights, dynamics));
    let state = stateIn(batch, description);
    let cost: tf.Tensor = tf.scalar(0);
    for (let step = 0; step < horizon; step++) {
      const actionModes = modes.analyse(rawAction(layers, state, description));
      const action = modes.synthesise(actionModes);
      const observationModes = modes.analyse(predict(models, state, action, description));
      cost = tf.add(cost, stepCost(objective, observationModes, actionModes));
      state = advance(state, action, modes.synthesise(observationModes), description);
    }
    return objective.loss(tf.div(cost, horizon));
  });
}

/** In hindsight the best action was the one taken plus the residual that it left. */
export function imitationGradient(description: PolicyDescription, task: Task): GradientProgram<Window | 'outcome'> {
  const shapes = { ...windowShapes(description, task), outcome: batchOf(task, 1) };
  return gradientProgram(policyArchitecture(description), shapes, (layers, batch) => {
    const best = tf.add(actionIn(batch, description), batch.outcome);
    const action = rawAction(layers, stateIn(batch, description), description);
    return new Objective(task, description.observationScale).mismatch(action, best);
  });
}
