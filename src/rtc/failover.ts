// Acts on the supervisor's verdicts, between frames: ends trials, and seeks a lost lock again from a relaxed mirror.
import type { Loop } from './loop.js';
import type { LoadedPolicy, PolicySlot } from './policy-slot.js';
import type { Supervisor, Verdict } from './supervisor.js';

/** `full` compares it with the policy before. With `lock`, that one returns only if lock is lost, however long it runs. */
export type TrialKind = 'none' | 'lock' | 'full';

export class Failover {
  /** While lock is being sought again: the frames of relaxed mirror still to wait. */
  private restFrames: number | undefined;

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
    this.restFrames = undefined;
    this.supervisor.restart();
  }

  async review(isClosed: boolean, hasNewFrame: boolean): Promise<void> {
    const { loop, policies, supervisor } = this;
    if (isClosed && this.restFrames !== undefined) return hasNewFrame ? this.seekLock(this.restFrames) : undefined;
    if (!isClosed || !loop.driver?.isPolicy || !supervisor.settings.enabled) {
      // The operator may have stepped in because of it, so an unproven policy is not what the loop closes with next.
      return policies.isOnTrial ? this.rollBack('its trial was interrupted', true) : undefined;
    }
    // A frame that was too dark to act on says nothing of the policy.
    const verdict =
      hasNewFrame && (loop.record.streak > 0 || loop.record.late) ? supervisor.judge(loop.record) : undefined;
    if (!verdict) return;
    if (verdict.kind === 'rolledBack') return this.rollBack(verdict.reason);
    if (verdict.kind === 'kept') {
      policies.keep();
    } else {
      if (policies.isOnTrial) await this.rollBack(verdict.reason);
      // Long enough for the ramp to leave the policy's history.
      this.restFrames = policies.live.controller.historyFrames;
      await loop.drive(undefined);
    }
    this.onVerdict(verdict, loop.record.frame);
  }

  private async rollBack(reason: string, isBlameless = false): Promise<void> {
    this.supervisor.abandonTrial();
    await this.policies.rollBack();
    this.onVerdict({ kind: 'rolledBack', reason, isBlameless }, this.loop.record.frame);
  }

  private async seekLock(restFrames: number): Promise<void> {
    if (!this.loop.mirror.isRelaxed) return;
    this.restFrames = restFrames - 1;
    if (restFrames > 0) return;
    this.restart();
    await this.loop.drive(this.policies.live.controller);
  }
}
