// Which controller drives the mirror, on what light, and the operations that work on a closed loop.
import type { Source } from '../../hal/index.js';
import type { ControllerName, Params, Result } from '../../protocol/index.js';
import { type Choice, MAX_MODAL_GAIN } from '../../rtc/index.js';
import { withSettings } from '../config.js';
import { Refusal } from '../errors.js';
import { alternate, type Contender } from '../procedures/alternate.js';
import { requireKnownDelay } from '../procedures/bootstrap.js';
import { optimiseGains } from '../procedures/optimise-gains.js';
import { borrowing, calibrationInUse, type Desk, requireArmed, requireLoop, requireUntripped } from './desk.js';
import type { PolicyDesk } from './policy-desk.js';
import type { Training } from './training.js';

export class Driving {
  controller: ControllerName;

  constructor(
    private readonly desk: Desk,
    private readonly policies: PolicyDesk,
    private readonly training: Training,
  ) {
    this.controller = desk.rig.config.loop.controller;
  }

  needsPolicy(controller = this.controller): boolean {
    return controller === 'policy' || this.desk.rig.config.reconstructor.kind === 'learned';
  }

  /** Refuses a controller that is not ready. */
  choiceOf(name = this.controller): Choice {
    const { rig, session } = this.desk;
    calibrationInUse(rig);
    if (this.needsPolicy(name) && !session.policy) {
      throw new Refusal('there is no policy yet; call bootstrap.run or policy.activate, or select the integrator');
    }
    if (name === 'integrator') {
      return { name, settings: rig.config.integrator, reconstructor: this.needsPolicy(name) ? 'learned' : 'linear' };
    }
    requireKnownDelay(rig);
    return { name };
  }

  async arm(): Promise<void> {
    const { rig, operations } = this.desk;
    if (rig.benchState.armed) return;
    // Whatever was being played when the mirror was lost must not come back with it.
    await this.open();
    await operations.change(() =>
      rig.setArmed(true).catch((error: Error) => Promise.reject(new Refusal(error.message))),
    );
  }

  async disarm(): Promise<void> {
    const { rig, operations } = this.desk;
    await this.open();
    await operations.inTurn(async () => {
      // A closing may have slipped in.
      await rig.open();
      if (rig.benchState.armed) await rig.setArmed(false);
    });
  }

  close(): Promise<void> {
    const { rig, operations } = this.desk;
    return operations.change(async (signal) => {
      requireUntripped(rig);
      requireArmed(rig);
      if (rig.state.loop === 'open') await rig.close(this.choiceOf(), signal);
    });
  }

  async open(): Promise<void> {
    await Promise.all([this.desk.rig.open(), this.desk.operations.ended()]);
  }

  /** The trip has aborted any operation, which may still be tidying up. */
  async reset(): Promise<void> {
    const { rig, operations } = this.desk;
    if (rig.state.loop !== 'tripped') return;
    await operations.ended();
    await operations.change(() => rig.reset());
  }

  select(name: ControllerName): Promise<void> {
    const { rig, operations } = this.desk;
    return operations.change(async () => {
      if (rig.state.loop === 'closed' && name !== this.controller) await rig.adjust({ choice: this.choiceOf(name) });
      this.controller = name;
    });
  }

  selectSource({ name, magnitude }: Params<'source.select'>): Promise<void> {
    const { rig, operations } = this.desk;
    return operations.change(async () => {
      if (rig.state.loop === 'closed') requireLoop(rig, 'open');
      if (rig.light.isManual)
        throw new Refusal('this bench cannot switch its light; do that by hand, and call source.confirm');
      await rig.selectSource(name, magnitude);
    });
  }

  async confirmSource(name: Source): Promise<void> {
    const { light } = this.desk.rig;
    if (!light.isManual) throw new Refusal('this bench switches its own light; call source.select');
    light.declare(name);
  }

  optimiseGains(plan: Params<'gains.optimise'>): Promise<Result<'gains.optimise'>> {
    const { rig, operations } = this.desk;
    return operations.run('gains', (operation) =>
      this.keepingController(async () => {
        const choice = this.choiceOf();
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
      return { name, choice: this.choiceOf(name), policy: session.policy && rig.policy };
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
      if (rig.state.loop === 'closed') await rig.adjust({ choice: this.choiceOf() });
    }
  }
}
