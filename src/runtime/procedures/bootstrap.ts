// Algorithm 1: the mirror plays the atmosphere against the internal source, so the residual is known exactly.
import { type AgentState, policyOf } from '../../learning/index.js';
import type { BootstrapReport } from '../../protocol/index.js';
import { measuredDelay, RAMP_FRAMES } from '../../rtc/index.js';
import { reconstructorPlan, twinProblem, wantsTwin } from '../../twin/index.js';
import { Refusal } from '../errors.js';
import type { Rig } from '../rig.js';
import { BootstrapEpisodes, type HandOver } from './bootstrap-episodes.js';
import { cosineRates, effortOf, type Pretrained, teacher } from './curriculum.js';
import { beginGrade, GRADING_FRAMES } from './grade.js';
import { awaitedLater, type Operation, progressOf } from './operation.js';
import { startTwin } from './twin-thread.js';

// Of a round's episodes, those that are played before the reconstructor starts to learn from it.
const EARLY_SHARE = 0.25;

export interface Bootstrapped extends Pretrained {
  report: BootstrapReport;
}

/** A policy predicts over the delay, and the bootstrap's labels lie one delay back. */
export function requireKnownDelay({ calibration, bench }: Rig): void {
  const measured = measuredDelay(calibration?.bundle, bench);
  if (Math.abs(measured - bench.delayFrames) <= 0.5) return;
  throw new Refusal(
    `the measured delay is ${measured} frames, but policies here are for ${bench.delayFrames}; restart with bench.delayFrames = ${Math.round(measured)}`,
  );
}

/** Why a bootstrap keeps to the lamp, if it does. */
function lampOnlyBecause({ config, bench, calibration }: Rig): string | undefined {
  const { bundle } = calibration!;
  if (config.reconstructor.kind === 'linear') return 'reconstructor.kind is "linear"';
  if (config.twin.use === 'never') return 'twin.use is "never"';
  if (wantsTwin(config.twin, bench, bundle)) return undefined;
  return twinProblem(bundle, bench) ?? "the lamp has the star's pupil and colour";
}

/** Leaves the new policy on the rig. Whether it may stay is for the caller to say, from its grade. */
export async function bootstrap(rig: Rig, operation: Operation, startFrom?: AgentState): Promise<Bootstrapped> {
  const { config } = rig;
  requireKnownDelay(rig);
  const settings = config.bootstrap;
  const because = lampOnlyBecause(rig);
  const twin = because ? undefined : startTwin(rig);
  const times = twin ? config.twin.effort : 1;
  const { episodesPerRound, episodeFrames: frames } = settings;
  const [rounds, dynamicsSteps] = [times * settings.rounds, times * settings.dynamicsSteps];
  const { registration, skyReconstructor } = rig.calibration!.bundle;
  const layers = twin
    ? { ...reconstructorPlan(config.twin, rig.bench), readsSky: skyReconstructor !== undefined }
    : { filters: config.reconstructor.filters };
  const plan = config.reconstructor.kind === 'linear' ? undefined : { ...layers, registration };
  const schedule = (steps: number, first = settings.learningRate): number[] =>
    cosineRates(steps, first, settings.finalRateShare);
  const rates = {
    reconstructor: schedule(plan ? rounds * settings.reconstructorSteps : 0),
    imitation: schedule(rounds * settings.imitationSteps),
    dynamics: schedule(dynamicsSteps),
    policy: schedule(times * settings.policySteps, settings.policyLearningRate),
  };
  const capacity = rounds * episodesPerRound * (frames + RAMP_FRAMES);
  const lessons = Object.keys(rates) as (keyof typeof rates)[];
  const effort = lessons.reduce((sum, lesson) => sum + rates[lesson].length * effortOf(lesson, config), 0);
  const advance = progressOf(
    operation,
    'bootstrap',
    effort + (capacity + 2 * GRADING_FRAMES) * effortOf('frame', config),
  );

  const numerics = rig.startNumerics({ frames, outerScaleM: settings.outerScaleM });
  const trainer = rig.startTrainer();
  const teach = teacher(trainer, config, advance);
  const episodes = new BootstrapEpisodes(rig, numerics, twin, operation.signal);

  /** While one episode is played, the trainer takes in the last and learns. */
  async function playRound(round: number, begun: Promise<void>): Promise<void> {
    const early = Math.floor(EARLY_SHARE * episodesPerRound);
    // The dynamics have something to learn from once the first round has been relabelled.
    const dynamics = rates.dynamics.splice(0, round > 0 && early > 0 ? dynamicsSteps / (2 * rounds) : 0);
    const reconstructor = rates.reconstructor.splice(0, settings.reconstructorSteps);
    const learnFrom = async (handOver: HandOver, episode: number): Promise<void> => {
      await handOver(trainer);
      if (episode < early) await teach('dynamics', dynamics.splice(0, dynamics.length / (early - episode)));
      else await teach('reconstructor', reconstructor.splice(0, reconstructor.length / (episodesPerRound - episode)));
    };
    let [learning, played] = [begun, 0];
    for await (const handOver of episodes.round(round === 0)) {
      // So that the trainer is never further behind than the records reach.
      await learning;
      learning = awaitedLater(learnFrom(handOver, played++));
      advance((frames + RAMP_FRAMES) * effortOf('frame', config));
    }
    await learning;
  }

  // Between episodes the cores are better spent on the trainer. A lockstep bench stands still then anyway.
  const beThrifty = async (isThrifty: boolean): Promise<unknown> =>
    rig.bench.clock === 'realtime' && rig.adjust({ isThrifty });
  try {
    await beThrifty(true);
    const reconstructor = plan && { trained: startFrom?.reconstructor, plan };
    const begun = awaitedLater(trainer.call.beginWarmUp({ capacity, reconstructor, startFrom }));
    for (let round = 0; round < rounds; round++) {
      // Later rounds visit the states that the policy's own mistakes lead to (DAgger).
      const policy = round > 0 ? policyOf(await trainer.call.state()) : undefined;
      await Promise.all([policy && rig.usePolicy(policy), twin?.call.use(plan!, policy)]);
      await playRound(round, begun);
      await trainer.call.relabel();
      await teach('imitation', rates.imitation.splice(0, settings.imitationSteps));
    }
    episodes.requireStroke();
    const training = awaitedLater(
      teach('dynamics', rates.dynamics).then(() => teach('policy', rates.policy)), // Eq. 11 and 12
    );
    const gradePolicy = await beginGrade(rig, numerics, operation.signal);
    await training;
    const state = await trainer.call.state();
    const keeping = awaitedLater(trainer.call.warmUpArrays(capacity / times));
    await rig.usePolicy(policyOf(state));
    const [grade, warmUp] = [await gradePolicy(), await keeping];
    advance(2 * GRADING_FRAMES * effortOf('frame', config));
    return { state, warmUp, report: { ...grade, lampOnlyBecause: because ?? null, playedShare: episodes.playedShare } };
  } finally {
    await Promise.all([trainer.stop(), numerics.stop(), twin?.stop(), beThrifty(false).catch(() => undefined)]);
  }
}
