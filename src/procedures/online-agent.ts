// An agent that learns on the sky: which of the trainer's results go live, and the best of them so far.
import { type AgentState, type LearnedReconstructor, policyOf, type Pretrained } from '../learning/index.js';
import { keepsLosingLock, type Verdict } from '../rtc/index.js';
import type { Needs } from '../system/index.js';
import type { Update } from '../trainer/index.js';
import { Anchor } from './online-anchor.js';

export type LearningCounts = Record<'swaps' | 'refusals' | 'rollbacks', number>;

export class OnlineAgent {
  /** The newest agent to have passed its trial or, beside a pinned policy, its check. */
  best: AgentState;
  /** Older records are not learned from. */
  firstRecord: number;
  counts: LearningCounts = { swaps: 0, refusals: 0, rollbacks: 0 };
  /** The live policy stays, and what is learned is only a candidate. */
  isPinned = false;
  mustFallBack = false;
  readonly anchor: Anchor;
  /** Told when what was learned is dropped. */
  onAlarm: (message: string) => void = () => undefined;
  /** Once it is aborted, no policy of this agent's starts to go live. */
  readonly stop = new AbortController();

  constructor(
    private readonly system: Needs<'config' | 'loop' | 'policy'>,
    readonly pretrained: Pretrained,
  ) {
    this.best = pretrained.state;
    this.anchor = new Anchor(pretrained.state.policy);
    this.firstRecord = system.loop.records.count;
  }

  readonly onVerdict = (verdict: Verdict): void => {
    this.mustFallBack ||= verdict.kind === 'lostLock' && verdict.isPolicy && keepsLosingLock(verdict) && !this.isPinned;
  };

  /** Checks what an episode has trained, and puts what passes on trial. */
  async offer({ state, errorRatio }: Update, retrained: LearnedReconstructor | undefined): Promise<void> {
    // An operator who stepped in meanwhile finds the policy as it was left.
    if (!this.system.loop.isClosed) return;
    const { enabled: isSupervised, tolerance } = this.system.config.supervision;
    const isRefused = isSupervised && !(errorRatio <= tolerance);
    if (isRefused) this.counts.refusals++;
    // The check says nothing of a retrained reconstructor, which may be just what the policy lacks.
    if (isRefused && !retrained) return;
    const next = { ...(isRefused ? this.best : state), reconstructor: retrained ?? this.best.reconstructor };
    if (this.isPinned) this.best = next;
    else await this.install(next, isSupervised);
  }

  async install(state: AgentState, onTrial: boolean): Promise<void> {
    this.stop.signal.throwIfAborted();
    if (onTrial) {
      const { verdict } = await this.system.policy.putOnTrial(policyOf(state));
      void verdict.then((outcome) => {
        if (outcome.kind === 'rolledBack' && !outcome.isBlameless) this.counts.rollbacks++;
        if (outcome.kind === 'kept' && !this.stop.signal.aborted) this.best = state;
      });
    } else {
      await this.system.policy.use(policyOf(state));
      this.best = state;
    }
    this.counts.swaps++;
  }
}
