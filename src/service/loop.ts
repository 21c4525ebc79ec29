// Which controller drives the mirror, and on what light.
import { type Choice, choiceFrom, needsKnownDelay, requireKnownDelay } from '../controllers/index.js';
import { Refusal } from '../errors.js';
import type { Source } from '../hal/index.js';
import type { ControllerName, Params } from '../protocol/index.js';
import { calibrationInUse, requireArmed, requireLoop, type Uses } from './context.js';

export class LoopService {
  controller: ControllerName;

  constructor(
    private readonly context: Uses<
      'config' | 'bench' | 'calibration' | 'light' | 'reset',
      'loop' | 'operations' | 'session'
    >,
    /** Takes up what the store holds. */
    private readonly restore: () => Promise<void>,
  ) {
    this.controller = context.system.config.loop.controller;
  }

  needsPolicy(controller = this.controller): boolean {
    return controller === 'policy' || this.context.system.config.reconstructor.kind === 'learned';
  }

  /** Refuses a controller that is not ready. */
  choiceOf(name = this.controller): Choice {
    const { system, session } = this.context;
    calibrationInUse(system);
    if (this.needsPolicy(name) && !session.policy) {
      throw new Refusal('there is no policy yet; call bootstrap.run or policy.activate, or select the integrator');
    }
    if (needsKnownDelay(name)) requireKnownDelay(system);
    return choiceFrom(system.config, name, this.needsPolicy(name) ? 'learned' : 'linear');
  }

  async arm(): Promise<void> {
    const { loop, operations } = this.context;
    if (loop.benchState.armed) return;
    // Whatever was being played when the mirror was lost must not come back with it.
    await loop.open();
    await operations.change(async (signal) => {
      // A later disarming does not wait for its turn.
      signal.throwIfAborted();
      await loop.arm().catch((error: Error) => Promise.reject(new Refusal(error.message)));
    });
  }

  async disarm(): Promise<void> {
    const { loop, operations } = this.context;
    await loop.open();
    await operations.inTurn(async () => {
      // A closing may have slipped in.
      await loop.open();
      await loop.disarm();
    });
  }

  close(): Promise<void> {
    const { loop, operations } = this.context;
    return operations.change(async (signal) => {
      requireArmed(loop);
      if (loop.state.loop === 'open') await loop.close(this.choiceOf(), signal);
    });
  }

  /** It does not wait for the operation that it cancels. The next change does. */
  async open(): Promise<void> {
    const { loop } = this.context;
    await loop.open();
    const { flatProblem } = loop;
    if (flatProblem) throw new Refusal(`the loop is open, but the mirror is not at its flat: ${flatProblem}`);
  }

  /** The trip has aborted any operation, which may still be tidying up. */
  async reset(): Promise<void> {
    const { system, loop, operations, session } = this.context;
    if (loop.state.loop !== 'tripped') return;
    await operations.ended();
    await operations.change(async () => {
      await system.reset();
      // If the bench was off at the start, the flat and the rest have yet to be taken up.
      if (!session.isResumed) await this.restore();
    });
  }

  select(name: ControllerName): Promise<void> {
    const { loop, operations } = this.context;
    return operations.change(async () => {
      if (loop.isClosed && name !== this.controller) await loop.adjust({ choice: this.choiceOf(name) });
      this.controller = name;
    });
  }

  selectSource({ name, magnitude }: Params<'source.select'>): Promise<void> {
    const { system, loop, operations } = this.context;
    return operations.change(async () => {
      if (loop.isClosed) requireLoop(loop, 'open');
      if (system.light.isManual)
        throw new Refusal('this bench cannot switch its light; do that by hand, and call source.confirm');
      await system.light.select(name, magnitude);
    });
  }

  async confirmSource(name: Source): Promise<void> {
    const { light } = this.context.system;
    if (!light.isManual) throw new Refusal('this bench switches its own light; call source.select');
    light.declare(name);
  }
}
