// Algorithm 1: the mirror plays the atmosphere against the internal source, so the residual is known exactly.
import { requireKnownDelay } from '../controllers/index.js';
import { type AgentState, policyOf, type Pretrained } from '../learning/index.js';
import type { BootstrapReport } from '../protocol/index.js';
import { RAMP_FRAMES } from '../rtc/index.js';
import type { Needs } from '../system/index.js';
import { BootstrapEpisodes } from './bootstrap-episodes.js';
import { planBootstrap } from './bootstrap-plan.js';
import { beginGrade, GRADING_FRAMES } from './grade.js';
import { effortOf, minimiser } from './gradient-steps.js';
import { awaitedLater, type Operation, progressOf } from './operation.js';

export interface Bootstrapped extends Pretrained {
  report: BootstrapReport;
}

export type Bootstrapping = Needs<'config' | 'bench' | 'calibration' | 'loop' | 'policy' | 'light' | 'workers'>;

/** Leaves the new policy live. Whether it may stay is for the caller to say, from its grade. */
export async function bootstrap(
  system: Bootstrapping,
  operation: Operation,
  startFrom?: AgentState,
): Promise<Bootstrapped> {
  requireKnownDelay(system);
  const { config, loop, workers } = system;
  const plan = planBootstrap(system);
  const [{ capacity }, frameEffort] = [plan, effortOf('frame', config)];
  const advance = progressOf(operation, 'bootstrap', plan.effort + (capacity + 2 * GRADING_FRAMES) * frameEffort);
  const twin = plan.because ? undefined : workers.startTwin();
  const [numerics, trainer] = [workers.startNumerics(config.bootstrap.episodeFrames), workers.startTrainer()];
  using _cancelling = workers.abandonOn(operation.signal, [twin, numerics, trainer]);
  const minimise = minimiser(trainer, config, advance);
  const episodes = new BootstrapEpisodes(system, numerics, twin, operation.signal);
  // Between episodes the cores are better spent on the trainer. A lockstep bench stands still then anyway.
  const skipIdleFrames = async (skipsIdleFrames: boolean): Promise<unknown> =>
    system.bench.clock === 'realtime' && loop.adjust({ skipsIdleFrames });
  try {
    await skipIdleFrames(true);
    const reconstructor = plan.reconstructor && { trained: startFrom?.reconstructor, plan: plan.reconstructor };
    let training = awaitedLater(trainer.call.beginWarmUp({ capacity, reconstructor, startFrom }));
    for (const [round, { besideEpisodes, imitation }] of plan.rounds.entries()) {
      // The paper has only the expert's round. Later ones visit the states that the policy's own mistakes lead to (DAgger).
      const policy = round > 0 ? policyOf(await trainer.call.state()) : undefined;
      await Promise.all([policy && system.policy.use(policy), twin?.call.use(plan.reconstructor!, policy)]);
      let next = awaitedLater(episodes.draw(0, !policy));
      for (const [episode, steps] of besideEpisodes.entries()) {
        const play = await next; // Lines 2, 3, 5 and 7: the weather, the gain and the turbulence.
        if (episode + 1 < besideEpisodes.length) next = awaitedLater(episodes.draw(episode + 1, !policy));
        const store = await play(); // Lines 4 to 13, on the loop's thread: controllers/expert.ts.
        await training; // So that the trainer is never further behind than the records reach.
        training = awaitedLater(store(trainer).then(() => minimise(...steps))); // Line 14.
        advance((config.bootstrap.episodeFrames + RAMP_FRAMES) * frameEffort);
        episodes.requireStroke();
      }
      await training;
      await trainer.call.relabel();
      await minimise('imitation', imitation);
    }
    episodes.requireStroke(0);
    // Eq. 11 and 12.
    training = awaitedLater(minimise('dynamics', plan.last.dynamics).then(() => minimise('policy', plan.last.policy)));
    const gradePolicy = await beginGrade(system, numerics, operation.signal);
    await training;
    const state = await trainer.call.state();
    const keeping = awaitedLater(trainer.call.warmUpArrays(plan.keptFrames));
    await system.policy.use(policyOf(state));
    const [grade, warmUp] = [await gradePolicy(), await keeping];
    advance(2 * GRADING_FRAMES * frameEffort);
    const { playedShare } = episodes;
    return { state, warmUp, report: { ...grade, lampOnlyBecause: plan.because ?? null, playedShare } };
  } finally {
    await Promise.all([trainer.stop(), numerics.stop(), twin?.stop(), skipIdleFrames(false).catch(() => undefined)]);
  }
}
