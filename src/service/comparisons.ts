// The operations that try things out on a closed loop, and leave it with the controller that it had.
import { MAX_MODAL_GAIN, requireKnownDelay } from '../controllers/index.js';
import { Refusal } from '../errors.js';
import { abTest, type Contender, optimiseGains } from '../procedures/index.js';
import { models, type Params, type Result } from '../protocol/index.js';
import { type Context, requireLoop, restoringAfter } from './context.js';
import type { LoopService } from './loop.js';
import { useOptimisedGains } from './modal-gains.js';
import type { PolicyService } from './policies.js';
import type { Training } from './training.js';

export class Comparisons {
  constructor(
    private readonly context: Pick<Context, 'system' | 'loop' | 'operations' | 'session' | 'events'>,
    private readonly loopService: LoopService,
    private readonly policies: PolicyService,
    private readonly training: Training,
  ) {}

  optimiseGains(plan: Params<'gains.optimise'>): Promise<Result<'gains.optimise'>> {
    const { system, operations } = this.context;
    return operations.run('gains', (operation) =>
      this.keepingController(async () => {
        const choice = this.loopService.choiceOf();
        if (choice.name !== 'integrator') throw new Refusal('only the integrator has gains; select it first');
        const outcome = await optimiseGains(system, choice, plan, operation);
        const modalGains = outcome.gains.map((gain) => Math.min(MAX_MODAL_GAIN, gain && gain / choice.settings.gain));
        if (outcome.kept) useOptimisedGains(this.context, modalGains);
        return outcome;
      }),
    );
  }

  compare({ a, b, ...plan }: Params<'ab.run'>): Promise<Result<'ab.run'>> {
    const { system, operations } = this.context;
    return operations.run('a/b', (operation) =>
      this.keepingController(async () => {
        await this.training.leave();
        const contenders: [Contender, Contender] = [await this.contender(a), await this.contender(b)];
        return restoringAfter(system, () => abTest(system, contenders, plan, operation));
      }),
    );
  }

  private async contender(name: string): Promise<Contender> {
    const { system, session } = this.context;
    if (!models.id.safeParse(name).success) {
      return { name, choice: this.loopService.choiceOf(name), policy: session.policy && system.policy.current };
    }
    requireKnownDelay(system);
    return { name, choice: { name: 'policy' }, policy: (await this.policies.fitting(name)).policy };
  }

  private async keepingController<Outcome>(trial: () => Promise<Outcome>): Promise<Outcome> {
    const { loop } = this.context;
    requireLoop(loop, 'closed');
    try {
      return await trial();
    } finally {
      if (loop.isClosed) await loop.adjust({ choice: this.loopService.choiceOf() });
    }
  }
}
