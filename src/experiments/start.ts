// Gets each method ready for the scored sky: its tuning, its warm-up or its bootstrap.
import { type Choice, choiceFrom } from '../controllers/index.js';
import { InputError } from '../errors.js';
import { type Policy, policyOf, type Pretrained } from '../learning/index.js';
import { type Operation, warmUpWithIntegrator } from '../procedures/index.js';
import type { Store } from '../store/index.js';
import { type Experiment, isLearning } from './methods.js';
import { ensureBootstrapped, onCalibratedSystem } from './preparation.js';
import { tuneIntegrator } from './tune-integrator.js';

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
  if (controller === 'integrator' || controller === 'ideal') {
    const settings = await tuneIntegrator(config, store, operation, lender);
    return { choice: { name: 'integrator', settings, reconstructor }, policy: lender };
  }
  if (!isLearning(controller)) return { choice: choiceFrom(config, controller, reconstructor), policy: lender };
  const pretrained = isPclb
    ? bootstrapped!
    : await onCalibratedSystem(config, store, operation, async (system) => {
        if (lender) await system.policy.use(lender);
        await system.simulator.changeConditions({ skyName: 'warm-up' });
        return warmUpWithIntegrator(system, operation);
      });
  return { choice: { name: 'policy' }, policy: policyOf(pretrained.state), pretrained };
}
