// Algorithm 2's other half: after each episode, train, check the new policy, and hand it to the loop on trial.
import { type AgentState, policyOf } from '../../learning/index.js';
import type { Verdict } from '../../rtc/index.js';
import type { Rig, TrainerThread } from '../rig.js';
import type { Pretrained } from './curriculum.js';
import { awaitedLater } from './operation.js';
import { SkyCorrection } from './sky-correction.js';

// Short-lived locks in a row, after which what was learned on the sky is suspected and dropped.
const REPEATS_BEFORE_FALLBACK = 2;

export interface LearningCounts {
  swaps: number;
  refusals: number;
  rollbacks: number;
}

export interface UpdateSummary {
  dynamicsLoss: number;
  policyLoss: number;
  seconds: number;
}

export interface LearningOptions {
  /** The agent whose policy the rig is running, if that is not the pre-trained one. */
  start?: AgentState;
  /** The live policy stays, and what is learned is only a candidate. */
  isPinned?: boolean;
  /** Older records are not learned from. */
  firstRecord?: number;
  counts?: LearningCounts;
  onUpdate?: (summary: UpdateSummary) => void;
}

export class OnlineLearning {
  readonly counts: LearningCounts;
  /** The newest agent to have passed its trial or, beside a pinned policy, its check. */
  best: AgentState;
  private readonly isPinned: boolean;
  private readonly onUpdate: LearningOptions['onUpdate'];
  private firstRecord: number;
  /** A pinned policy keeps its reconstructor. */
  private readonly correction: SkyCorrection | undefined;
  private trainer: TrainerThread | undefined;
  private installing: Promise<unknown> | undefined;
  private mustFallBack = false;
  private isStopped = false;

  constructor(
    private readonly rig: Rig,
    private readonly pretrained: Pretrained,
    {
      start = pretrained.state,
      isPinned = false,
      firstRecord = rig.records.count,
      counts = { swaps: 0, refusals: 0, rollbacks: 0 },
      onUpdate,
    }: LearningOptions = {},
  ) {
    this.best = start;
    this.isPinned = isPinned;
    this.correction = isPinned ? undefined : new SkyCorrection(rig);
    this.counts = counts;
    this.onUpdate = onUpdate;
    this.firstRecord = firstRecord;
    rig.on('verdict', this.onVerdict);
  }

  /** If this fails, the loop is untouched, and the next call starts a new trainer from the best agent. */
  async update(): Promise<void> {
    if (this.rig.isOnTrial || this.isStopped) return;
    try {
      await (this.mustFallBack ? this.fallBack() : this.improve());
    } catch (error) {
      await this.dismissTrainer();
      if (!this.isStopped) throw error;
    }
  }

  /** Once this resolves, no policy of its own goes live any more. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.rig.off('verdict', this.onVerdict);
    void this.dismissTrainer();
    await Promise.all([this.installing?.catch(() => undefined), this.correction?.stop()]);
  }

  private readonly onVerdict = (verdict: Verdict): void => {
    this.mustFallBack ||= verdict.kind === 'lostLock' && verdict.repeats >= REPEATS_BEFORE_FALLBACK && !this.isPinned;
  };

  private async improve(): Promise<void> {
    const { rig } = this;
    if ((await this.followFlexure()) || this.isStopped) return;
    const trainer = this.trainer ?? (await this.startTrainer());
    // The policy goes on from the one that is live. The dynamics models lose nothing by a rollback.
    await trainer.call.revert({ policy: this.best.policy });
    const startMs = performance.now();
    const correcting = this.correction && awaitedLater(this.correction.retrain(policyOf(this.best)));
    const { errorRatio, dynamicsLoss, policyLoss, ...update } = await trainer.call.update(rig.config.training);
    const retrained = await correcting;
    this.onUpdate?.({ dynamicsLoss, policyLoss, seconds: (performance.now() - startMs) / 1000 });
    // An operator who stepped in meanwhile finds the policy as it was left.
    if (rig.state.loop !== 'closed' || this.isStopped) return;
    const { enabled: isSupervised, tolerance } = rig.config.supervision;
    const isRefused = isSupervised && !(errorRatio <= tolerance);
    if (isRefused) this.counts.refusals++;
    // The check says nothing of a retrained reconstructor, which may be just what the policy lacks.
    if (isRefused && !retrained) return;
    const state = { ...(isRefused ? this.best : update.state), reconstructor: retrained ?? this.best.reconstructor };
    if (this.isPinned) this.best = state;
    else await (this.installing = this.install(state, isSupervised));
  }

  /** It is a measurement, so it needs no trial, which the lost locks that it is to cure would only cut short. */
  private async followFlexure(): Promise<boolean> {
    const reconstructor = await this.correction?.measure(policyOf(this.best));
    if (!reconstructor || this.rig.state.loop !== 'closed' || this.isStopped) return false;
    await (this.installing = this.install({ ...this.best, reconstructor }, false));
    // What the mirror did before was seen from another place.
    this.firstRecord = this.rig.records.count;
    await this.trainer?.call.learnFrom(this.firstRecord);
    return true;
  }

  private async install(state: AgentState, onTrial: boolean): Promise<void> {
    if (onTrial) {
      const { verdict } = await this.rig.tryPolicy(policyOf(state));
      void verdict.then((outcome) => {
        if (outcome.kind === 'rolledBack' && !outcome.isBlameless) this.counts.rollbacks++;
        if (outcome.kind === 'kept' && !this.isStopped) this.best = state;
      });
    } else {
      await this.rig.usePolicy(policyOf(state));
      this.best = state;
    }
    this.counts.swaps++;
  }

  private async fallBack(): Promise<void> {
    const { state } = this.pretrained;
    this.mustFallBack = false;
    if (this.best === state) return this.improve();
    this.correction?.forget();
    await (this.installing = this.install(state, false));
    this.counts.rollbacks++;
    await this.trainer?.call.revert({ dynamics: state.dynamics });
  }

  private async startTrainer(): Promise<TrainerThread> {
    const trainer = (this.trainer = this.rig.startTrainer(this.best.description.history));
    await trainer.call.resume(this.best, this.pretrained.warmUp, this.firstRecord);
    return trainer;
  }

  private async dismissTrainer(): Promise<void> {
    const { trainer } = this;
    this.trainer = undefined;
    await trainer?.stop();
  }
}
