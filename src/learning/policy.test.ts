import * as tf from '@tensorflow/tfjs';
import { expect, it } from 'vitest';
import { defineProgram, Random, runEagerly } from '../compute/index.js';
import { Modes } from '../optics/index.js';
import { policyOf, untrainedAgent } from './agent.js';
import { unpack } from './network.js';
import { policyArchitecture, policyPrograms, rawAction } from './policy.js';
import { relativeError, runOnce } from '../../tests/support/numbers.js';
import { basis, CELLS, smallAgent } from '../../tests/support/tiny.js';

it.each([4, 40])(
  'acts in the loop, with its first layer split, as it does in training, with %i filters',
  async (filters) => {
    const policy = policyOf(untrainedAgent({ ...smallAgent().description, filters }, 1, new Random(1)));
    const { description, weights } = policy;
    const random = new Random(2);
    const inputs = {
      observation: random.normals(CELLS),
      pastObservations: random.normals(2 * CELLS),
      pastActions: random.normals(2 * CELLS),
    };
    const { recall, act } = policyPrograms(policy, basis);
    const { action } = await runOnce(act, { ...inputs, ...(await runOnce(recall, inputs)) });

    const whole = defineProgram({ ...recall.inputs, observation: act.inputs.observation }, (raw) => {
      const state = {
        observation: tf.div(raw.observation, description.observationScale),
        pastObservations: [tf.div(raw.pastObservations, description.observationScale)],
        pastActions: [tf.div(raw.pastActions, description.actionScale)],
      };
      return {
        action: new Modes(basis).project(
          rawAction(unpack(weights, policyArchitecture(description)), state, description),
        ),
      };
    });
    expect(relativeError(action, runEagerly(whole, inputs).action)).toBeLessThan(1e-5);
  },
);
