// Learning that has been set up badly, and put right again.
import { expect, it } from 'vitest';
import { withSettings } from '../../src/config/index.js';
import { policyOf } from '../../src/learning/index.js';
import { learnOnline, OnlineAgent } from '../../src/procedures/index.js';
import { serveBench } from '../support/bench.js';
import { preparedSystem, strehlOver } from '../support/tiny.js';

/** Each stretch is so many episodes with some settings changed. */
async function learnThrough(stretches: [episodes: number, changes: object][]) {
  const { system, pretrained } = await preparedSystem();
  const [agent, strehls, alarms] = [new OnlineAgent(system, pretrained), [] as number[], [] as string[]];
  agent.onAlarm = (message) => alarms.push(message);
  await system.policy.use(policyOf(pretrained.state));
  await system.loop.close({ name: 'policy' });
  async function* episodes(): AsyncGenerator<void> {
    for (const [count, changes] of stretches) {
      system.config = withSettings(system.config, changes);
      await system.simulator.changeConditions({ sky: system.config.simulator.sky });
      for (let episode = 0; episode < count; episode++) yield void strehls.push(await strehlOver(system, 500));
    }
  }
  await learnOnline(system, agent, episodes());
  return { strehls, alarms };
}

it('goes back to its anchor, with an alarm, when ruined dynamics models lead it downhill', async () => {
  const { strehls, alarms } = await learnThrough([
    [10, { training: { dynamicsLearningRate: 1 } }],
    [15, { training: { dynamicsLearningRate: 1e-3 } }],
  ]);
  expect(Math.min(...strehls)).toBeGreaterThan(0.75);
  expect(strehls.at(-1)).toBeGreaterThan(strehls[0]);
  expect(alarms[0]).toContain('learning has made the policy worse');
});

it('does not take a change of the sky for that', async () => {
  const skies = [{}, { r0M: 0.06 }, { r0M: 0.2 }, { r0M: 0.08, windDirectionDeg: 300 }];
  expect((await learnThrough(skies.map((sky) => [7, { simulator: { sky } }]))).alarms).toEqual([]);
});

it('cuts an update of a million steps short when the setting is put back', async () => {
  const bench = await serveBench(['training.dynamicsSteps=1000000']);
  expect((await bench.after(3000)).training).toMatchObject({ running: true, lastUpdate: null });
  await bench.call('config.set', { path: 'training.dynamicsSteps', value: 12 });
  expect((await bench.until(({ training }) => training.swaps > 0)).alarm).toBeNull();
});
