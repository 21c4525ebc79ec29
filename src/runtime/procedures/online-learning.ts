// Algorithm 2's other half: after each episode, train, check the new policy, and hand it to the loop on trial.
import { type AgentState, policyOf } from '../../learning/index.js';
import type { Verdict } from '../../rtc/index.js';
import type { Rig, TrainerThread } from '../rig.js';
import type { Pretrained } from './curriculum.js';

// Short-lived locks in a row, after which what was learned on the sky is suspected and dropped.
const REPEATS_BEFORE_FALLBACK = 2;

export interface LearningCounts {
  swaps: number;
  refusals: number;
  rollbacks: number;
}

export class OnlineLearning {
  readonly counts: LearningCounts = { swaps: 0, refusals: 0, rollbacks: 0 };
  private trainer: TrainerThread | undefined;
  private candidate: AgentState | undefined;
  private mustFallBack = false;
  private isStopped = false;
  private readonly firstRecord: number;
  private readonly onVerdict = (verdict: Verdict): void => this.heed(verdict);

  /** The rig must be running the policy of `proven`, which is always the newest agent to have passed its trial. */
  constructor(
    private readonly rig: Rig,
    private readonly pretrained: Pretrained,
    public proven: AgentState = pretrained.state,
  ) {
    this.firstRecord = rig.records.count;
    rig.on('verdict', this.onVerdict);
  }

  /** If this fails, the loop is untouched, and the next call starts a new trainer from the proven agent. */
  async update(): Promise<void> {
    if (this.rig.isOnTrial) return;
    try {
      await (this.mustFallBack ? this.fallBack() : this.improve());
    } catch (error) {
      await this.dismissTrainer();
      throw error;
    }
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    this.rig.off('verdict', this.onVerdict);
    await this.dismissTrainer();
  }

  private async improve(): Promise<void> {
    const { rig } = this;
    const { enabled: supervised, tolerance } = rig.config.supervision;
    const trainer = this.trainer ?? (await this.startTrainer());
    // The policy goes on from the one that is live. The dynamics models lose nothing by a rollback.
    await trainer.call.revert({ policy: this.proven.policy });
    const { state, errorRatio } = await trainer.call.update();
    // An operator who stepped in meanwhile finds the policy as it was left.
    if (rig.state.loop !== 'closed' || this.isStopped) return;
    if (supervised && !(errorRatio <= tolerance)) {
      this.counts.refusals++;
      return;
    }
    await rig.usePolicy(policyOf(state), supervised);
    this.counts.swaps++;
    if (supervised) this.candidate = state;
    else this.proven = state;
  }

  private async fallBack(): Promise<void> {
    this.mustFallBack = false;
    if (this.proven === this.pretrained.state) return this.improve();
    await this.rig.usePolicy(policyOf(this.pretrained.state));
    this.proven = this.pretrained.state;
    this.counts.rollbacks++;
    await this.trainer?.call.revert({ dynamics: this.proven.dynamics });
  }

  private heed(verdict: Verdict): void {
    if (verdict.kind === 'lostLock') {
      this.mustFallBack ||= verdict.repeats >= REPEATS_BEFORE_FALLBACK;
      return;
    }
    if (verdict.kind === 'kept') this.proven = this.candidate ?? this.proven;
    else this.counts.rollbacks++;
    this.candidate = undefined;
  }

  private async startTrainer(): Promise<TrainerThread> {
    const trainer = (this.trainer = this.rig.startTrainer());
    await trainer.call.resume(this.proven, this.pretrained.warmUp, this.firstRecord);
    return trainer;
  }

  private async dismissTrainer(): Promise<void> {
    const { trainer } = this;
    this.trainer = undefined;
    await trainer?.stop();
  }
}
