// What a bootstrap trains on and for how long, and which gradient steps go beside each of its episodes.
import { cosineRates } from '../learning/index.js';
import { RAMP_FRAMES } from '../rtc/index.js';
import type { Needs } from '../system/index.js';
import type { Loss } from '../trainer/index.js';
import { reconstructorPlan, twinProblem, wantsTwin } from '../twin/index.js';
import { effortOf } from './gradient-steps.js';

// Of a round's episodes, those that are played before the reconstructor starts to learn from it.
const EARLY_SHARE = 0.25;

/** Why a bootstrap keeps to the lamp, if it does. */
function lampOnlyBecause({
  config,
  bench,
  calibration,
}: Needs<'config' | 'bench' | 'calibration'>): string | undefined {
  const { bundle } = calibration!;
  if (config.reconstructor.kind === 'linear') return 'reconstructor.kind is "linear"';
  if (config.twin.use === 'never') return 'twin.use is "never"';
  if (wantsTwin(config.twin, bench, bundle)) return undefined;
  return twinProblem(bundle, bench) ?? "the lamp has the star's pupil and colour";
}

export function planBootstrap(system: Needs<'config' | 'bench' | 'calibration'>) {
  const [{ config }, settings, because] = [system, system.config.bootstrap, lampOnlyBecause(system)];
  const times = because ? 1 : config.twin.effort;
  const [rounds, dynamicsSteps] = [times * settings.rounds, times * settings.dynamicsSteps];
  const { registration, skyReconstructor } = system.calibration!.bundle;
  const layers = because
    ? { filters: config.reconstructor.filters }
    : { ...reconstructorPlan(config.twin, system.bench), readsSky: skyReconstructor !== undefined };
  const reconstructor = config.reconstructor.kind === 'linear' ? undefined : { ...layers, registration };
  const schedule = (steps: number, first = settings.learningRate): number[] =>
    cosineRates(steps, first, settings.finalRateShare);
  const rates = {
    reconstructor: schedule(reconstructor ? rounds * settings.reconstructorSteps : 0),
    imitation: schedule(rounds * settings.imitationSteps),
    dynamics: schedule(dynamicsSteps),
    policy: schedule(times * settings.policySteps, settings.policyLearningRate),
  };
  const capacity = rounds * settings.episodesPerRound * (settings.episodeFrames + RAMP_FRAMES);
  const effort = Object.entries(rates).reduce(
    (sum, [loss, all]) => sum + all.length * effortOf(loss as Loss, config),
    0,
  );

  const [count, early] = [settings.episodesPerRound, Math.floor(EARLY_SHARE * settings.episodesPerRound)];
  const steps = Array.from({ length: rounds }, (_, round) => {
    // The dynamics have something to learn from once the first round has been relabelled.
    const dynamics = rates.dynamics.splice(0, round > 0 && early > 0 ? dynamicsSteps / (2 * rounds) : 0);
    const fitting = rates.reconstructor.splice(0, settings.reconstructorSteps);
    const besideEpisodes = Array.from({ length: count }, (__, episode): [Loss, number[]] =>
      episode < early
        ? ['dynamics', dynamics.splice(0, dynamics.length / (early - episode))]
        : ['reconstructor', fitting.splice(0, fitting.length / (count - episode))],
    );
    return { besideEpisodes, imitation: rates.imitation.splice(0, settings.imitationSteps) };
  });
  return { because, reconstructor, rounds: steps, last: rates, capacity, keptFrames: capacity / times, effort };
}
