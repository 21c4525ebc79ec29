// Gets each method ready for the scored sky: its tuning, its warm-up or its bootstrap.
import { type Choice, choiceFrom } from '../controllers/index.js';
import { InputError } from '../errors.js';
import { type Policy, policyOf, type Pretrained } from '../learning/index.js';
import { type Operation, warmUpWithIntegrator } from '../procedures/index.js';
import type { Store } from '../store/index.js';
import { type Experiment, isLearning } from './methods.js';
import { ensureBootstrapped, onCalibratedSystem } from './preparation.js';
import { tune } from './tuning.js';

/** What the loop closes with, and what it goes on learning from. */
export interface Start {
  choice: Choice;
  policy?: Policy;
  pretrained?: Pretrained;
  /** Of each episode of a warm-up on the sky. */
  warmUpStrehls?: number[];
}

export async function prepareStart(
  { controller, config, policy }: Experiment,
  store: Store,
  operation: Operation,
): Promise<Start> {
  if (policy) {
    if (!isLearning(controller)) throw new InputError(`--policy cannot be used with --controller ${controller}`);
    return { choice: { name: 'policy' }, policy };
  }
  const isPclb = controller === 'pclb' || controller === 'pclb-linear';
  // The other controllers need the bootstrap only for a learned reconstructor.
  const bootstrapped =
    isPclb || (config.reconstructor.kind === 'learned' && controller !== 'ideal')
      ? await ensureBootstrapped(config, store, operation)
      : undefined;
  const lender = bootstrapped && policyOf(bootstrapped.state);

  const reconstructor = lender ? 'learned' : 'linear';
  if (!isLearning(controller)) {
    const given = choiceFrom(config, controller === 'ideal' ? 'integrator' : controller, reconstructor);
    // A rival may seek lock again, as the default does.
    const choice = await tune({ ...given, seeksLock: true }, config, store, operation, lender);
    return { choice, policy: lender };
  }
  if (isPclb) return { choice: { name: 'policy' }, policy: lender, pretrained: bootstrapped };
  return onCalibratedSystem(config, store, operation, async (system) => {
    if (lender) await system.policy.use(lender);
    await system.simulator.changeConditions({ skyName: 'warm-up' });
    const warmUpStrehls: number[] = [];
    // In lockstep a record's index is its frame.
    const pretrained = await warmUpWithIntegrator(system, operation, ({ first }) =>
      warmUpStrehls.push(system.science.strehl(first, first + config.po4ao.episodeFrames - 1)!),
    );
    return { choice: { name: 'policy' }, policy: policyOf(pretrained.state), pretrained, warmUpStrehls };
  });
}
