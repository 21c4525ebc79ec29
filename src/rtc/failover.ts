// Acts on the supervisor's verdicts, between frames: ends trials, and seeks a lost lock again from a relaxed mirror.
import type { Controller } from '../controllers/index.js';
import type { Loop } from './loop.js';
import type { LoadedPolicy, PolicySlot } from './policy-slot.js';
import { keepsLosingLock, type Supervisor, type Verdict } from './supervisor.js';

/** `full` compares it with the policy before. With `lock`, that one returns only if lock is lost, however long it runs. */
export type TrialKind = 'none' | 'lock' | 'full';

// Long enough for the ramp to leave what a controller other than a policy remembers.
const REST_FRAMES = 32;

export class Failover {
  /** While lock is being sought again: by whom, and the frames of relaxed mirror still to wait. */
  private rest: { controller: Controller; frames: number } | undefined;

  constructor(
    readonly supervisor: Supervisor,
    private readonly loop: Loop,
    private readonly policies: PolicySlot,
    private readonly onVerdict: (verdict: Verdict, frame: number) => void,
  ) {}

  async install(policy: LoadedPolicy, trial: TrialKind, sameReconstructor: boolean): Promise<void> {
    await this.policies.install(policy);
    if (trial === 'full') return this.supervisor.beginTrial(sameReconstructor);
    this.supervisor.abandonTrial();
    if (trial === 'none') this.policies.keep();
  }

  /** The loop has been closed afresh, or opened. */
  restart(): void {
    this.rest = undefined;
    this.supervisor.restart();
  }

  async review(isClosed: boolean, hasNewFrame: boolean): Promise<void> {
    const { loop, policies, supervisor } = this;
    if (isClosed && this.rest) return hasNewFrame ? this.seekLock(this.rest) : undefined;
    const watched = isClosed && supervisor.settings.enabled && loop.driver?.seeksLock ? loop.driver : undefined;
    // The operator may have stepped in because of it, so an unproven policy is not what the loop closes with next.
    if (policies.isOnTrial && !watched?.isPolicy) return this.rollBack('its trial was interrupted', true);
    if (!watched) return;
    const isPolicy = watched.isPolicy === true;
    // A frame that was too dark to act on says nothing of the controller.
    const verdict =
      hasNewFrame && (loop.record.streak > 0 || loop.record.late) ? supervisor.judge(loop.record, isPolicy) : undefined;
    if (!verdict) return;
    if (verdict.kind === 'rolledBack') return this.rollBack(verdict.reason);
    if (verdict.kind === 'kept') {
      policies.keep();
    } else {
      if (policies.isOnTrial) await this.rollBack(verdict.reason);
      if (keepsLosingLock(verdict)) watched.startOver?.();
      this.rest = { controller: watched, frames: isPolicy ? policies.live.controller.historyFrames : REST_FRAMES };
      await loop.drive(undefined);
    }
    this.onVerdict(verdict, loop.record.frame);
  }

  private async rollBack(reason: string, isBlameless = false): Promise<void> {
    this.supervisor.abandonTrial();
    await this.policies.rollBack();
    this.onVerdict({ kind: 'rolledBack', reason, isBlameless }, this.loop.record.frame);
  }

  private async seekLock(rest: NonNullable<Failover['rest']>): Promise<void> {
    if (!this.loop.mirror.isRelaxed || rest.frames-- > 0) return;
    this.restart();
    await this.loop.drive(rest.controller.isPolicy ? this.policies.live.controller : rest.controller);
  }
}
