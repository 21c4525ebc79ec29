// Algorithm 2: the loop acts and fills the online buffer, and after each episode the dynamics and the policy are trained.
import { type AgentState, policyOf } from '../learning/index.js';
import type { Update } from '../trainer/index.js';
import type { OnlineAgent } from './online-agent.js';
import { untilAborted } from './operation.js';
import { type Learning, SkyCorrection } from './sky-correction.js';

const SETTINGS_EVERY_MS = 200;

export type UpdateSummary = Record<'dynamicsLoss' | 'policyLoss' | 'seconds', number>;

/**
 * The loop must be closed on the agent's policy (line 3). It ends with `episodes`, or when the agent is stopped.
 * If it fails, the loop is untouched, and another call goes on from the best agent.
 */
export async function learnOnline(
  system: Learning,
  agent: OnlineAgent,
  episodes: AsyncIterable<unknown>,
  onUpdate?: (summary: UpdateSummary) => void,
): Promise<void> {
  const [{ loop }, { pretrained }] = [system, agent];
  const unlessStopped = <Result>(work: Promise<Result>): Promise<Result> => untilAborted(work, agent.stop.signal);
  using trainer = system.workers.startTrainer(agent.best.description.history);
  // A pinned policy keeps its reconstructor.
  const correction = agent.isPinned ? undefined : new SkyCorrection(system);

  /** The dynamics models go back too, since it is they that have taught the policy. */
  async function goBack(state: AgentState, alarm: string): Promise<true> {
    await agent.install(state, false);
    agent.counts.rollbacks++;
    agent.onAlarm(alarm);
    await unlessStopped(trainer.call.revert({ dynamics: state.dynamics }));
    return true;
  }

  async function fallBack(): Promise<boolean> {
    const isDue = agent.mustFallBack && agent.best !== pretrained.state;
    agent.mustFallBack = false;
    if (!isDue) return false;
    correction?.forget();
    agent.anchor.moveTo(pretrained.state.policy);
    return goBack(
      pretrained.state,
      "lock was lost again and again, so learning starts anew from the bootstrap's policy",
    );
  }

  async function returnToAnchor({ anchorRatio }: Update): Promise<boolean> {
    const [{ best, anchor }, { enabled, tolerance }] = [agent, system.config.supervision];
    if (!enabled || agent.isPinned || !loop.isClosed) return false;
    if (anchor.judge(best.policy, anchorRatio, tolerance) === 'held') return false;
    return goBack(
      { ...best, policy: anchor.policy, dynamics: pretrained.state.dynamics },
      `learning has made the policy worse, to ${anchorRatio.toFixed(2)} times the error of the best proven one on the same sky, and goes back to that; check the training settings`,
    );
  }

  /** It is a measurement, so it needs no trial, which the lost locks that it is to cure would only cut short. */
  async function followFlexure(): Promise<boolean> {
    const reconstructor = await correction?.measure(policyOf(agent.best));
    if (!reconstructor || !loop.isClosed) return false;
    await agent.install({ ...agent.best, reconstructor }, false);
    // What the mirror did before was seen from another place.
    await unlessStopped(trainer.call.learnFrom((agent.firstRecord = loop.records.count)));
    return true;
  }

  // So that an update which was given too many steps can be cut short.
  using _following = setInterval(
    () => void trainer.call.adjust(system.config.training).catch(() => undefined),
    SETTINGS_EVERY_MS,
  );
  loop.on('verdict', agent.onVerdict);
  try {
    await unlessStopped(trainer.call.resume(agent.best, pretrained.warmUp, agent.firstRecord)); // Lines 1 and 2.
    // Lines 4 to 11, on the loop's thread: rtc/loop.ts.
    for await (const _ of episodes) {
      if (system.policy.isOnTrial || (await fallBack()) || (await followFlexure())) continue;
      // The policy goes on from the one that is live. The dynamics models lose nothing by a rollback.
      await unlessStopped(trainer.call.revert({ policy: agent.best.policy }));
      const startMs = performance.now();
      const retraining = correction?.retrain(policyOf(agent.best));
      const training = trainer.call.update(system.config.training, agent.anchor.policy.weights); // Lines 12 to 14.
      const [update, retrained] = await unlessStopped(Promise.all([training, retraining]));
      const { dynamicsLoss, policyLoss } = update;
      onUpdate?.({ dynamicsLoss, policyLoss, seconds: (performance.now() - startMs) / 1000 });
      if (!(await returnToAnchor(update))) await agent.offer(update, retrained);
    }
  } catch (error) {
    if (!agent.stop.signal.aborted) throw error;
  } finally {
    loop.off('verdict', agent.onVerdict);
    await correction?.stop();
  }
}
