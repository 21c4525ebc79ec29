import * as tf from '@tensorflow/tfjs';
import { expect, it } from 'vitest';
import { defineProgram, FrameEngine, Random, runEagerly, sizeOf } from '../compute/index.js';
import { Modes } from '../optics/index.js';
import { policyOf, untrainedAgent } from './agent.js';
import { layerShapes, unpack } from './network.js';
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

it('acts in 8 bits as in float32, with one channel a hundred times the others and one dead', async () => {
  const policy = policyOf(untrainedAgent({ ...smallAgent().description, filters: 48, layers: 4 }, 1, new Random(1)));
  let end = 0;
  const parts = layerShapes(policyArchitecture(policy.description)).map((shape) =>
    policy.weights.subarray(end, (end += sizeOf(shape))),
  );
  const scale = (part: number, isChosen: (index: number) => boolean, factor: number): void =>
    parts[part].forEach((weight, index, all) => (all[index] = isChosen(index) ? factor * weight : weight));
  scale(0, (index) => index < parts[0].length / 48, 100);
  scale(1, (index) => index === 0, 100);
  scale(2, (index) => Math.floor(index / 9) % 48 === 0, 0.01);
  parts[3][5] = -50;
  parts[4].forEach((_, index, all) => Math.floor(index / 9) % 48 === 5 && (all[index] = 0));

  const random = new Random(2);
  const { recall, act } = policyPrograms(policy, basis);
  const past = { pastObservations: random.normals(2 * CELLS), pastActions: random.normals(2 * CELLS) };
  const inputs = { observation: random.normals(CELLS), ...(await runOnce(recall, past)) };
  const { action } = await (await new FrameEngine().compile(act)).run(inputs);
  const error = relativeError(action, (await runOnce(act, inputs)).action);
  expect([error > 1e-4, error < 0.06], String(error)).toEqual([true, true]);
});
