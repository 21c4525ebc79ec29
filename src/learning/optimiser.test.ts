import { expect, it } from 'vitest';
import { relativeError } from '../../tests/support/numbers.js';
import { smallAgent, task } from '../../tests/support/tiny.js';
import { Engine, mapValues, Random, runEagerly, sizeOf } from '../compute/index.js';
import { policyGradient } from './losses.js';
import { Optimiser, trainable } from './optimiser.js';

const { description, policy } = smallAgent();
const sixSamples = { ...task, settings: { ...task.settings, batch: 6, gradientClip: 1e9 } };
const whole = policyGradient(description, sixSamples);
const random = new Random(1);
const batch = { ...mapValues(whole.inputs, (shape) => random.normals(sizeOf(shape), 0.1)), weights: policy.weights };
// So many filters would not fit the cache, and the batch is cut in three.
const optimiser = new Optimiser(new Engine(), sixSamples, { filters: 1000 }, (piece) =>
  policyGradient(description, piece),
);

it('gives the gradient of a whole batch from its pieces', async () => {
  expect(new Engine().samplesAtATime(6, 1000 * 81)).toBe(2);
  const [{ loss, gradient }, expected] = [
    await optimiser.differentiate(policy.weights, batch),
    runEagerly(whole, batch),
  ];
  expect(loss / expected.loss[0]).toBeCloseTo(1, 5);
  expect(relativeError(gradient, expected.gradient)).toBeLessThan(1e-4);
});

it("takes Adam's first step, of the learning rate against each gradient, and none that is not finite", async () => {
  const network = trainable(policy.weights);
  const { gradient } = await optimiser.differentiate(policy.weights, batch);
  await optimiser.descend(network, batch, 0.01);
  const expected = policy.weights.map(
    (weight, index) => weight - (0.01 * gradient[index]) / (Math.abs(gradient[index]) + 1e-8 / Math.sqrt(0.001)),
  );
  expect(relativeError(network.weights, expected)).toBeLessThan(1e-6);
  const before = { ...network };
  await optimiser.descend(network, { ...batch, actions: batch.actions.map(() => NaN) }, 0.01);
  expect(network).toEqual(before);
});
