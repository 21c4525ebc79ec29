// The owner of the live policy: the one that the loop runs, and the one that it returns to if that fails its trial.
import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { policyMismatch, requireFit } from '../controllers/index.js';
import { type Policy, policyId } from '../learning/index.js';
import { buildPolicy, type TrialKind, type Verdict } from '../rtc/index.js';
import type { Needs } from './system.js';

export type TrialVerdict = Exclude<Verdict, { kind: 'lostLock' }> | { kind: 'superseded' };

export class LivePolicy extends EventEmitter<{ changed: [Policy] }> {
  private live: Policy | undefined;
  private trial: { fallback: Policy | undefined; end(verdict: TrialVerdict): void } | undefined;

  constructor(private readonly system: Needs<'loop' | 'bench' | 'calibration' | 'config'>) {
    super();
    system.loop.on('verdict', (verdict) => verdict.kind !== 'lostLock' && this.endTrial(verdict));
    system.loop.on('lost', ({ message }) => this.endTrial({ kind: 'rolledBack', reason: message }));
  }

  get current(): Policy | undefined {
    return this.live;
  }

  get isOnTrial(): boolean {
    return this.trial !== undefined;
  }

  /** Returns the first frame of the new policy. */
  async use(policy: Policy): Promise<number> {
    return (await this.install(policy, 'none')).frame;
  }

  /** The loop must be closed on a policy, and supervised. */
  putOnTrial(policy: Policy, trial: TrialKind = 'full'): Promise<{ frame: number; verdict: Promise<TrialVerdict> }> {
    return this.install(policy, trial);
  }

  /** If the loop's thread is gone, its successor starts with this one. */
  async returnTo(policy: Policy): Promise<void> {
    if (this.live && policyId(this.live) === policyId(policy)) return;
    await this.use(policy).catch(() => (this.live = policy));
  }

  drop(): void {
    this.live = undefined;
  }

  dropIfUnfit(): void {
    if (this.live && policyMismatch(this.live, this.system.bench, this.system.calibration)) this.drop();
  }

  /** For a new calibration, or a new thread. */
  async rebuild(): Promise<void> {
    if (this.live) await this.install(this.live, 'none', false);
  }

  endTrial(verdict: TrialVerdict): void {
    if (!this.trial) return;
    if (verdict.kind === 'rolledBack') this.live = this.trial.fallback;
    this.trial.end(verdict);
    this.trial = undefined;
  }

  private async install(policy: Policy, trial: TrialKind, mayShare = this.live !== undefined) {
    const { loop, bench, calibration, config } = this.system;
    requireFit(policy, this.system);
    const sharesReconstructor = mayShare && isDeepStrictEqual(policy.reconstructor, this.live!.reconstructor);
    const build = buildPolicy(policy, calibration!, bench, config.loop.engine, sharesReconstructor);
    const frame = await loop.call.usePolicy(build, trial);
    const fallback = this.trial?.fallback ?? this.live;
    this.endTrial({ kind: 'superseded' });
    const { promise: verdict, resolve: end } = Promise.withResolvers<TrialVerdict>();
    if (trial !== 'none') this.trial = { fallback, end };
    else end({ kind: 'kept' });
    this.emit('changed', (this.live = policy));
    return { frame, verdict };
  }
}
