// The operations that try things out on a closed loop, and leave it with the controller that it had.
import type { Params, Result } from '../../protocol/index.js';
import { MAX_MODAL_GAIN } from '../../rtc/index.js';
import { withSettings } from '../config.js';
import { Refusal } from '../errors.js';
import { alternate, type Contender } from '../procedures/alternate.js';
import { requireKnownDelay } from '../procedures/bootstrap.js';
import { optimiseGains } from '../procedures/optimise-gains.js';
import { borrowing, type Desk, requireLoop } from './desk.js';
import type { Driving } from './driving.js';
import type { PolicyDesk } from './policy-desk.js';
import type { Training } from './training.js';

export class Comparisons {
  constructor(
    private readonly desk: Desk,
    private readonly driving: Driving,
    private readonly policies: PolicyDesk,
    private readonly training: Training,
  ) {}

  optimiseGains(plan: Params<'gains.optimise'>): Promise<Result<'gains.optimise'>> {
    const { rig, operations } = this.desk;
    return operations.run('gains', (operation) =>
      this.keepingController(async () => {
        const choice = this.driving.choiceOf();
        if (choice.name !== 'integrator') throw new Refusal('only the integrator has gains; select it first');
        const outcome = await optimiseGains(rig, choice, plan, operation);
        const modalGains = outcome.gains.map((gain) => Math.min(MAX_MODAL_GAIN, gain && gain / choice.settings.gain));
        if (outcome.kept) rig.config = withSettings(rig.config, { integrator: { modalGains } });
        return outcome;
      }),
    );
  }

  compare({ a, b, ...plan }: Params<'ab.run'>): Promise<Result<'ab.run'>> {
    const { rig, operations } = this.desk;
    return operations.run('a/b', (operation) =>
      this.keepingController(async () => {
        await this.training.leave();
        const contenders: [Contender, Contender] = [await this.contender(a), await this.contender(b)];
        return borrowing(rig, () => alternate(rig, contenders, plan, operation));
      }),
    );
  }

  private async contender(name: string): Promise<Contender> {
    const { rig, session } = this.desk;
    if (name === 'integrator' || name === 'policy') {
      return { name, choice: this.driving.choiceOf(name), policy: session.policy && rig.policy };
    }
    requireKnownDelay(rig);
    return { name, choice: { name: 'policy' }, policy: (await this.policies.fitting(name)).policy };
  }

  private async keepingController<Outcome>(trial: () => Promise<Outcome>): Promise<Outcome> {
    const { rig } = this.desk;
    requireLoop(rig, 'closed');
    try {
      return await trial();
    } finally {
      if (rig.state.loop === 'closed') await rig.adjust({ choice: this.driving.choiceOf() });
    }
  }
}
