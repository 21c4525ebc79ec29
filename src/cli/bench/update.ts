// One episode's training. As in benchmarks/po4ao_torch.py, a few steps of each kind are timed and the median is scaled.
import { Engine, mapValues, median } from '../../compute/index.js';
import { loadConfig } from '../../config/index.js';
import { Agent, type Batch } from '../../learning/index.js';
import { takeRole } from '../../threads/index.js';
import { type CommonOptions, printResult } from '../output.js';
import { randomSetup } from './setup.js';

const TIMED_STEPS = 3;

async function stepMs(step: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  await step();
  while (times.length < TIMED_STEPS) {
    const startMs = performance.now();
    await step();
    times.push(performance.now() - startMs);
  }
  return median(times);
}

export async function benchUpdate(options: CommonOptions): Promise<void> {
  const config = loadConfig(options);
  const { objective, training, policy } = config;
  const { bench, random, basis, agent: state } = randomSetup(config);
  const agent = new Agent(
    state,
    { basis, unitNm: bench.mirror.unitNm, settings: objective },
    new Engine(training.engine),
  );
  const planes = { observations: policy.history, actions: policy.history, next: 1, outcome: 1 };
  const batch: Batch = mapValues(planes, (count) =>
    random.normals(objective.batch * count * basis.actuatorsAcross ** 2, 0.01),
  );
  takeRole('trainer', 'lockstep');
  const dynamicsMs = await stepMs(() => agent.fitDynamics(() => batch, training.dynamicsLearningRate));
  const policyMs = await stepMs(() => agent.improvePolicy(() => batch, training.policyLearningRate));
  const ms = training.dynamicsSteps * dynamicsMs + training.policySteps * policyMs;
  const steps = `${training.dynamicsSteps} steps of ${objective.ensemble} dynamics models and ${training.policySteps} of the policy`;
  printResult(options, { update: { ms, dynamicsMs, policyMs } }, `${steps}: ${ms.toFixed(0)} ms`);
}
