// Online learning against the simulator's truth.
import { once } from 'node:events';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Random } from '../src/compute/index.js';
import { type ConvolutionalPolicy, policyOf } from '../src/learning/index.js';
import { learnOnline, OnlineAgent } from '../src/procedures/index.js';
import { SkyCorrection } from '../src/procedures/sky-correction.js';
import type { Verdict } from '../src/rtc/index.js';
import { episodesOf, preparedSystem, strehlOver } from './support/tiny.js';

async function closedOnPolicy(...set: string[]) {
  const { system, pretrained } = await preparedSystem(...set);
  const policy = policyOf(pretrained.state);
  await system.policy.use(policy);
  await system.loop.close({ name: 'policy' });
  await system.loop.call.passFrames(100);
  const strehl = await strehlOver(system, 400);
  expect(strehl).toBeGreaterThan(0.75);
  return { system, pretrained, policy, strehl };
}

const random = new Random(1);
const scaled = (policy: ConvolutionalPolicy, change: (weight: number) => number): ConvolutionalPolicy => ({
  ...policy,
  weights: policy.weights.map(change),
});

it.each<[string, (policy: ConvolutionalPolicy) => ConvolutionalPolicy]>([
  ['does nothing', (policy) => scaled(policy, () => 0)],
  ['has noisy weights', (policy) => scaled(policy, (weight) => weight + 0.1 * random.normal())],
  ['has far too much gain', (policy) => scaled(policy, (weight) => 2 * weight)],
])('rolls back a policy that %s within 200 frames, and recovers', async (_, ruin) => {
  const { system, policy, strehl } = await closedOnPolicy();
  const judged = once(system.loop, 'verdict') as Promise<[Verdict, number]>;
  const { frame: liveFrom } = await system.policy.putOnTrial(ruin(policy));
  await system.loop.call.passFrames(300);
  const [verdict, frame] = await judged;
  expect(verdict.kind).toBe('rolledBack');
  expect(frame - liveFrom).toBeLessThan(200);
  expect(system.policy.current).toBe(policy);
  expect(await strehlOver(system, 400)).toBeGreaterThan(0.9 * strehl);
});

it('keeps a sound policy after its trial', async () => {
  const { system, policy } = await closedOnPolicy();
  const judged = once(system.loop, 'verdict') as Promise<[Verdict]>;
  const twin = scaled(policy, (weight) => 1.001 * weight);
  await system.policy.putOnTrial(twin);
  await system.loop.call.passFrames(200);
  expect((await judged)[0].kind).toBe('kept');
  expect(system.policy.current).toBe(twin);
});

it.each([
  ['refuses what a reckless trainer makes, before it touches the mirror', true],
  ['is wrecked by the same trainer without supervision', false],
])('%s', async (_, enabled) => {
  const { system, pretrained, strehl } = await closedOnPolicy(
    'training.policyLearningRate=0.3',
    `supervision.enabled=${enabled}`,
  );
  const agent = new OnlineAgent(system, pretrained);
  await learnOnline(system, agent, episodesOf(system, 3, 250));
  expect(agent.counts).toMatchObject(enabled ? { refusals: 3, swaps: 0 } : { refusals: 0, swaps: 3 });
  expect((await strehlOver(system, 400)) / strehl).toSatisfy((share: number) => (enabled ? share > 0.9 : share < 0.5));
});

it('tries a retrained reconstructor with the live policy when the new policy is refused', async () => {
  const { system, pretrained, policy } = await closedOnPolicy('training.policyLearningRate=0.3');
  const reconstructor = { ...policy.reconstructor!, weights: policy.reconstructor!.weights.map((one) => 1.001 * one) };
  const retrain = vi.spyOn(SkyCorrection.prototype, 'retrain').mockResolvedValue(reconstructor);
  onTestFinished(() => retrain.mockRestore());
  const agent = new OnlineAgent(system, pretrained);
  await learnOnline(system, agent, episodesOf(system, 1, 250));
  expect([agent.counts.refusals, system.policy.isOnTrial]).toEqual([1, true]);
  expect(system.policy.current).toEqual({ ...policy, reconstructor });
});

it('seeks lock again from a flat mirror after a gust has broken it', async () => {
  const { system, strehl } = await closedOnPolicy();
  const verdicts: Verdict[] = [];
  system.loop.on('verdict', (verdict) => verdicts.push(verdict));
  const { sky } = system.config.simulator;
  await system.simulator.changeConditions({ sky: { ...sky, r0M: 0.02, windMPerS: 80 } });
  const { first, count } = await system.loop.call.passFrames(100);
  await system.simulator.changeConditions({ sky });
  await system.loop.call.passFrames(400);
  expect(verdicts[0].kind).toBe('lostLock');
  const commands = Array.from({ length: count }, (_, offset) => system.loop.telemetry.copy(first + offset, 'command')!);
  expect(commands.some((command) => command.every((value) => value === 0))).toBe(true);
  expect(await strehlOver(system, 400)).toBeGreaterThan(0.9 * strehl);
});
