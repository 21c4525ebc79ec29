// The main thread's record of which policy the loop runs, and of the one that it returns to if that fails its trial.
import type { Policy } from '../learning/index.js';
import type { Verdict } from '../rtc/index.js';

export type TrialVerdict = Exclude<Verdict, { kind: 'lostLock' }> | { kind: 'superseded' };

export class LivePolicy {
  current: Policy | undefined;
  private trial: { fallback: Policy | undefined; end(verdict: TrialVerdict): void } | undefined;

  get isOnTrial(): boolean {
    return this.trial !== undefined;
  }

  /** The loop has taken this one up. */
  replace(policy: Policy, onTrial: boolean): Promise<TrialVerdict> {
    const fallback = this.trial?.fallback ?? this.current;
    this.endTrial({ kind: 'superseded' });
    this.current = policy;
    return new Promise((end) => (onTrial ? (this.trial = { fallback, end }) : end({ kind: 'kept' })));
  }

  endTrial(verdict: TrialVerdict): void {
    if (!this.trial) return;
    if (verdict.kind === 'rolledBack') this.current = this.trial.fallback;
    this.trial.end(verdict);
    this.trial = undefined;
  }
}
