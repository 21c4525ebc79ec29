// Shadow mode: a policy follows the loop's records on a thread of its own, and moves nothing.
import { Refusal } from '../errors.js';
import { Ring } from '../hal/index.js';
import type { Status } from '../protocol/index.js';
import type { ShadowEvents, ShadowOptions } from '../system/index.js';
import { Thread } from '../threads/index.js';
import { calibrationInUse, type Uses } from './context.js';
import type { PolicyService } from './policies.js';

export class Shadow {
  score: Status['shadow'] = null;
  actions: Ring<'frame', 'action'> | undefined;
  private thread: Thread<object, ShadowOptions> | undefined;

  constructor(
    private readonly context: Uses<'config' | 'bench' | 'calibration', 'loop' | 'operations' | 'events'>,
    private readonly policies: PolicyService,
  ) {}

  start(id: string): Promise<void> {
    const { system, loop, operations, events } = this.context;
    return operations.change(async () => {
      const calibration = calibrationInUse(system);
      const { policy } = await this.policies.fitting(id);
      await this.end();
      const actions = Ring.create({ capacity: 64, scalars: ['frame'], vectors: { action: loop.flat.length } });
      const listeners: ShadowEvents = {
        scored: (score) => {
          if (this.thread === thread) this.score = { policy: id, ...score };
        },
      };
      const options = {
        policy,
        calibration,
        bench: system.bench,
        engine: { ...system.config.loop.engine, ...(!('model' in policy) && system.config.training.engine) },
        telemetry: loop.telemetry.shared,
        actions: actions.shared,
      };
      const thread: Thread<object, ShadowOptions> = new Thread('shadow', options, listeners);
      [this.thread, this.actions] = [thread, actions];
      this.score = { policy: id, frames: 0, differenceNm: null, appliedResidualNm: null, ownResidualNm: null };
      void thread.died.then(({ message }) => {
        events.alarm(`shadow mode has ended: ${message}`);
        return this.end();
      });
    });
  }

  async stop(): Promise<NonNullable<Status['shadow']>> {
    const { score } = this;
    if (!score) throw new Refusal('no policy is in shadow mode');
    await this.end();
    return score;
  }

  async end(): Promise<void> {
    const { thread } = this;
    [this.thread, this.actions, this.score] = [undefined, undefined, null];
    // At the trainer's priority it may be long in leaving.
    void thread?.stop();
  }
}
