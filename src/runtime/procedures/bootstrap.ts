// Algorithm 1: the mirror plays the atmosphere against the internal source, so the residual is known exactly.
import { Random } from '../../compute/index.js';
import { type AgentState, policyOf } from '../../learning/index.js';
import type { Weather } from '../../optics/index.js';
import { type Choice, measuredDelay, RAMP_FRAMES, type RecordSpan } from '../../rtc/index.js';
import { Refusal } from '../errors.js';
import type { Rig } from '../rig.js';
import { cosineRates, effortOf, type Pretrained, teacher } from './curriculum.js';
import { awaitedLater, type Operation, progressOf } from './operation.js';
import type { BootstrapSettings } from './settings.js';

const LAYERS = 3;
// Of a round's episodes, those that are played before the reconstructor starts to learn from it.
const EARLY_SHARE = 0.25;

function drawWeather({ r0M, r0Draw, windMPerS }: BootstrapSettings, random: Random): Weather {
  return {
    r0M: r0Draw === 'uniform' ? random.uniform(...r0M) : Math.exp(random.uniform(Math.log(r0M[0]), Math.log(r0M[1]))),
    windMPerS: random.uniform(...windMPerS),
    windDirectionDeg: random.uniform(0, 360),
    layers: Array.from({ length: LAYERS }, () => ({
      weight: random.uniform(0.1, 1),
      relativeSpeed: random.uniform(0.5, 1.5),
      directionOffsetDeg: random.uniform(-60, 60),
    })),
  };
}

/** A policy predicts over the delay, and the bootstrap's labels lie one delay back. */
export function requireKnownDelay({ calibration, bench }: Rig): void {
  const measured = measuredDelay(calibration?.bundle, bench);
  if (Math.abs(measured - bench.delayFrames) <= 0.5) return;
  throw new Refusal(
    `the measured delay is ${measured} frames, but policies here are for ${bench.delayFrames}; restart with bench.delayFrames = ${Math.round(measured)}`,
  );
}

export async function bootstrap(rig: Rig, operation: Operation, startFrom?: AgentState): Promise<Pretrained> {
  const { config } = rig;
  requireKnownDelay(rig);
  const settings = config.bootstrap;
  const { rounds, episodesPerRound, episodeFrames: frames } = settings;
  const learned = config.reconstructor.kind !== 'linear';
  const schedule = (steps: number, first = settings.learningRate): number[] =>
    cosineRates(steps, first, settings.finalRateShare);
  const rates = {
    reconstructor: schedule(learned ? rounds * settings.reconstructorSteps : 0),
    imitation: schedule(rounds * settings.imitationSteps),
    dynamics: schedule(settings.dynamicsSteps),
    policy: schedule(settings.policySteps, settings.policyLearningRate),
  };
  const capacity = rounds * episodesPerRound * (frames + RAMP_FRAMES);
  const lessons = Object.keys(rates) as (keyof typeof rates)[];
  const effort = lessons.reduce((sum, lesson) => sum + rates[lesson].length * effortOf(lesson, config), 0);
  const advance = progressOf(operation, 'bootstrap', effort + capacity * effortOf('frame', config));

  const random = new Random(config.seed, 'bootstrap');
  const numerics = rig.startNumerics({ basis: rig.calibration!.basis, frames, outerScaleM: settings.outerScaleM });
  const trainer = rig.startTrainer();
  const teach = teacher(trainer, config, advance);

  async function drawEpisode(byExpert: boolean) {
    const weather = drawWeather(settings, random);
    const level = random.uniform(...(byExpert ? settings.expertNoise : settings.policyNoise));
    const gain = random.uniform(...settings.expertGain);
    const driver: Choice = byExpert ? { name: 'expert', gain, leak: config.policy.leak } : { name: 'policy' }; // Eq. 7 to 9
    const magnitude = random.uniform(...settings.magnitude);
    const turbulence = await numerics.call.turbulence(weather, rig.flat); // Eq. 6
    return { driver, magnitude, plan: { frames, turbulence, noise: await numerics.call.noise(level) } };
  }

  /** While the mirror plays one episode, the next is drawn, and the trainer takes in the last and learns. */
  async function playRound(round: number, begun: Promise<void>): Promise<void> {
    const early = Math.floor(EARLY_SHARE * episodesPerRound);
    // The dynamics have something to learn from once the first round has been relabelled.
    const dynamics = rates.dynamics.splice(0, round > 0 && early > 0 ? settings.dynamicsSteps / (2 * rounds) : 0);
    const reconstructor = rates.reconstructor.splice(0, settings.reconstructorSteps);
    const learnFrom = async (span: RecordSpan, episode: number): Promise<void> => {
      await trainer.call.ingest(span, 'internal');
      if (episode < early) await teach('dynamics', dynamics.splice(0, dynamics.length / (early - episode)));
      else await teach('reconstructor', reconstructor.splice(0, reconstructor.length / (episodesPerRound - episode)));
    };
    let [next, learning] = [awaitedLater(drawEpisode(round === 0)), begun];
    for (let episode = 0; episode < episodesPerRound; episode++) {
      const { driver, magnitude, plan } = await next;
      if (episode + 1 < episodesPerRound) next = awaitedLater(drawEpisode(round === 0));
      await rig.selectSource('internal', magnitude);
      const span = await rig.play(driver, plan, operation.signal);
      // So that the trainer is never further behind than the records reach.
      await learning;
      learning = awaitedLater(learnFrom(span, episode));
      advance((frames + RAMP_FRAMES) * effortOf('frame', config));
    }
    await learning;
  }

  // Between episodes the cores are better spent on the trainer. A lockstep bench stands still then anyway.
  const beThrifty = async (isThrifty: boolean): Promise<unknown> =>
    rig.bench.clock === 'realtime' && rig.adjust({ isThrifty });
  try {
    await beThrifty(true);
    const reconstructor = learned
      ? { trained: startFrom?.reconstructor, filtersToLearn: config.reconstructor.filters }
      : undefined;
    const begun = awaitedLater(trainer.call.beginWarmUp({ capacity, reconstructor, startFrom }));
    for (let round = 0; round < rounds; round++) {
      // Later rounds visit the states that the policy's own mistakes lead to (DAgger).
      if (round > 0) await rig.usePolicy(policyOf(await trainer.call.state()));
      await playRound(round, begun);
      await trainer.call.relabel();
      await teach('imitation', rates.imitation.splice(0, settings.imitationSteps));
    }
    await teach('dynamics', rates.dynamics); // Eq. 11
    await teach('policy', rates.policy); // Eq. 12
    return { state: await trainer.call.state(), warmUp: await trainer.call.warmUpArrays() };
  } finally {
    await Promise.all([trainer.stop(), numerics.stop(), beThrifty(false).catch(() => undefined)]);
  }
}
