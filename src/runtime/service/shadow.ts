// Shadow mode: a policy follows the loop's records on a thread of its own, and moves nothing.
import { Ring } from '../../hal/index.js';
import type { Status } from '../../protocol/index.js';
import { Refusal } from '../errors.js';
import type { ShadowEvents, ShadowOptions } from '../workers/shadow.js';
import { Thread } from '../workers/thread.js';
import { calibrationInUse, type Desk } from './desk.js';
import type { PolicyDesk } from './policy-desk.js';

export class Shadow {
  score: Status['shadow'] = null;
  actions: Ring<'frame', 'action'> | undefined;
  private thread: Thread<object, ShadowOptions> | undefined;

  constructor(
    private readonly desk: Desk,
    private readonly policies: PolicyDesk,
  ) {}

  start(id: string): Promise<void> {
    const { rig, operations, bulletin } = this.desk;
    return operations.change(async () => {
      const calibration = calibrationInUse(rig);
      const { policy } = await this.policies.fitting(id);
      await this.end();
      const actions = Ring.create({ capacity: 64, scalars: ['frame'], vectors: { action: rig.flat.length } });
      const events: ShadowEvents = {
        scored: (score) => {
          if (this.thread === thread) this.score = { policy: id, ...score };
        },
      };
      const options = {
        policy,
        calibration,
        bench: rig.bench,
        engine: rig.config.training.engine,
        telemetry: rig.telemetry.shared,
        actions: actions.shared,
      };
      const thread: Thread<object, ShadowOptions> = new Thread('shadow', options, events);
      [this.thread, this.actions] = [thread, actions];
      this.score = { policy: id, frames: 0, differenceNm: null, appliedResidualNm: null, ownResidualNm: null };
      void thread.died.then(({ message }) => {
        bulletin.alarm(`shadow mode has ended: ${message}`);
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
    await thread?.stop();
  }
}
