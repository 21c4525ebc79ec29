import { expect, it } from 'vitest';
import { Random } from '../compute/index.js';
import { readSafetensors, writeSafetensors } from '../formats/index.js';
import { policyOf } from './agent.js';
import { decodeCheckpoint, decodePolicy, encodeCheckpoint, encodePolicy } from './files.js';
import { initialWeights } from './network.js';
import { expectOnlyFormatErrors } from '../../tests/support/arbitraries.js';
import { smallAgent } from '../../tests/support/tiny.js';

const random = new Random(1);
const description = { inputPlanes: 5, filters: 2, scale: 0.3 };
const agent = { ...smallAgent(), reconstructor: { description, weights: initialWeights(description, random) } };
const policy = policyOf(agent);

it('keeps a policy together with its reconstructor', () => {
  expect(decodePolicy(encodePolicy(policy))).toEqual(policy);
});

it('keeps both models and their optimisers in a checkpoint', () => {
  const [trained, ...dynamics] = [agent.policy, ...agent.dynamics].map(({ weights }, index) => ({
    weights,
    meanGradient: random.normals(weights.length),
    meanSquare: random.normals(weights.length),
    steps: 7 + index,
  }));
  const state = { ...agent, policy: trained, dynamics };
  expect(decodeCheckpoint(encodeCheckpoint(state))).toEqual(state);
});

it('refuses weights that are not finite, naming the tensor', () => {
  expect(() => decodePolicy(encodePolicy({ ...policy, weights: policy.weights.with(0, NaN) }))).toThrow(
    '"policy.0.weight" holds values that are not finite',
  );
});

it('refuses a later format version and another kind of file', () => {
  const { metadata, tensors } = readSafetensors(encodePolicy(policy));
  expect(() => decodePolicy(writeSafetensors({ metadata: { ...metadata, version: '99' }, tensors }))).toThrow(
    'version "99"',
  );
  expect(() => decodePolicy(encodeCheckpoint(agent))).toThrow('not a pclb policy');
});

it('meets a damaged policy with a format error or nothing', async () => {
  await expectOnlyFormatErrors(encodePolicy(policy), decodePolicy);
});
