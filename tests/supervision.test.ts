// Online learning against the simulator's truth.
import { once } from 'node:events';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Random } from '../src/compute/index.js';
import { type Policy, policyOf } from '../src/learning/index.js';
import type { Verdict } from '../src/rtc/index.js';
import { OnlineLearning } from '../src/runtime/procedures/online-learning.js';
import { SkyCorrection } from '../src/runtime/procedures/sky-correction.js';
import { preparedRig, strehlOver } from './support/tiny.js';

async function closedOnPolicy(...set: string[]) {
  const { rig, pretrained } = await preparedRig(...set);
  const policy = policyOf(pretrained.state);
  await rig.usePolicy(policy);
  await rig.close({ name: 'policy' });
  await rig.passFrames(100);
  const strehl = await strehlOver(rig, 400);
  expect(strehl).toBeGreaterThan(0.75);
  return { rig, pretrained, policy, strehl };
}

const random = new Random(1);
const scaled = (policy: Policy, change: (weight: number) => number): Policy => ({
  ...policy,
  weights: policy.weights.map(change),
});

it.each<[string, (policy: Policy) => Policy]>([
  ['does nothing', (policy) => scaled(policy, () => 0)],
  ['has noisy weights', (policy) => scaled(policy, (weight) => weight + 0.1 * random.normal())],
  ['has far too much gain', (policy) => scaled(policy, (weight) => 2 * weight)],
])('rolls back a policy that %s within 200 frames, and recovers', async (_, ruin) => {
  const { rig, policy, strehl } = await closedOnPolicy();
  const judged = once(rig, 'verdict') as Promise<[Verdict, number]>;
  const { frame: liveFrom } = await rig.tryPolicy(ruin(policy));
  await rig.passFrames(300);
  const [verdict, frame] = await judged;
  expect(verdict.kind).toBe('rolledBack');
  expect(frame - liveFrom).toBeLessThan(200);
  expect(rig.policy).toBe(policy);
  expect(await strehlOver(rig, 400)).toBeGreaterThan(0.9 * strehl);
});

it('keeps a sound policy after its trial', async () => {
  const { rig, policy } = await closedOnPolicy();
  const judged = once(rig, 'verdict') as Promise<[Verdict]>;
  const twin = scaled(policy, (weight) => 1.001 * weight);
  await rig.tryPolicy(twin);
  await rig.passFrames(200);
  expect((await judged)[0].kind).toBe('kept');
  expect(rig.policy).toBe(twin);
});

it.each([
  ['refuses what a reckless trainer makes, before it touches the mirror', true],
  ['is wrecked by the same trainer without supervision', false],
])('%s', async (_, enabled) => {
  const { rig, pretrained, strehl } = await closedOnPolicy(
    'training.policyLearningRate=0.3',
    `supervision.enabled=${enabled}`,
  );
  const learning = new OnlineLearning(rig, pretrained);
  onTestFinished(() => learning.stop());
  for (let episode = 0; episode < 3; episode++) {
    await learning.update();
    await rig.passFrames(250);
  }
  expect(learning.counts).toMatchObject(enabled ? { refusals: 3, swaps: 0 } : { refusals: 0, swaps: 3 });
  expect((await strehlOver(rig, 400)) / strehl).toSatisfy((share: number) => (enabled ? share > 0.9 : share < 0.5));
});

it('tries a retrained reconstructor with the live policy when the new policy is refused', async () => {
  const { rig, pretrained, policy } = await closedOnPolicy('training.policyLearningRate=0.3');
  const reconstructor = { ...policy.reconstructor!, weights: policy.reconstructor!.weights.map((one) => 1.001 * one) };
  const retrain = vi.spyOn(SkyCorrection.prototype, 'retrain').mockResolvedValue(reconstructor);
  const learning = new OnlineLearning(rig, pretrained);
  onTestFinished(() => learning.stop().finally(() => retrain.mockRestore()));
  await learning.update();
  expect([learning.counts.refusals, rig.isOnTrial]).toEqual([1, true]);
  expect(rig.policy).toEqual({ ...policy, reconstructor });
});

it('seeks lock again from a flat mirror after a gust has broken it', async () => {
  const { rig, strehl } = await closedOnPolicy();
  const verdicts: Verdict[] = [];
  rig.on('verdict', (verdict) => verdicts.push(verdict));
  const { sky } = rig.config.simulator;
  await rig.backend.changeConditions({ sky: { ...sky, r0M: 0.02, windMPerS: 80 } });
  const { first, count } = await rig.passFrames(100);
  await rig.backend.changeConditions({ sky });
  await rig.passFrames(400);
  expect(verdicts[0].kind).toBe('lostLock');
  const commands = Array.from({ length: count }, (_, offset) => rig.telemetry.copy(first + offset, 'command')!);
  expect(commands.some((command) => command.every((value) => value === 0))).toBe(true);
  expect(await strehlOver(rig, 400)).toBeGreaterThan(0.9 * strehl);
});
