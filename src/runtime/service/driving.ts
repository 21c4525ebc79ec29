// Which controller drives the mirror, and on what light.
import type { Source } from '../../hal/index.js';
import type { ControllerName, Params } from '../../protocol/index.js';
import type { Choice } from '../../rtc/index.js';
import { Refusal } from '../errors.js';
import { requireKnownDelay } from '../procedures/bootstrap.js';
import { calibrationInUse, type Desk, requireArmed, requireLoop, requireUntripped } from './desk.js';

export class Driving {
  controller: ControllerName;

  constructor(private readonly desk: Desk) {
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
}
