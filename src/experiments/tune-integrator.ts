// Finds the integrator's best gain, leak and number of modes for one sky's statistics, on skies that are never scored.
import { z } from 'zod';
import { type Config, withSettings } from '../config/index.js';
import { integratorSettings, type IntegratorSettings } from '../controllers/index.js';
import { type Policy, policyId } from '../learning/index.js';
import { type Operation, progressOf } from '../procedures/index.js';
import { cacheKey, mapsDigest, settingsOfCalibration, type Store } from '../store/index.js';
import type { SimulatedSystem } from '../system/truth.js';
import { onCalibratedSystem } from './preparation.js';

type Scorer = (settings: IntegratorSettings, frames: number, stage: number) => Promise<number>;

const tuningFile = z.object({ integrator: integratorSettings });

/** Over the second half, because a lock that is going to fail takes a while to. */
async function score(
  system: SimulatedSystem,
  settings: IntegratorSettings,
  frames: number,
  skyName: string,
  signal: AbortSignal,
): Promise<number> {
  await system.simulator.changeConditions({ skyName });
  await system.light.select('sky');
  const reconstructor = system.policy.current ? 'learned' : 'linear';
  const { first } = await system.loop.play({ name: 'integrator', settings, reconstructor }, { frames }, signal);
  // In lockstep a record's index is its frame.
  return system.science.strehl(first + Math.floor(frames / 2), first + frames - 1)!;
}

/** A strong leak starts worse but may be the only one that keeps lock, so the best of each leak stays in to the end. */
export async function search(
  all: IntegratorSettings[],
  stages: Config['experiment']['tuning']['stages'],
  scoreOf: Scorer,
  operation: Operation,
): Promise<IntegratorSettings> {
  const advance = progressOf(operation, 'tuning', stages.length);
  let ranked = all.map((settings) => ({ settings, strehl: Infinity }));
  for (const [stage, { candidates = all.length, frames }] of stages.entries()) {
    const leaders = [...Map.groupBy(ranked, ({ settings }) => settings.leak).values()].map(([leader]) => leader);
    const entrants = [...new Set([...ranked.slice(0, candidates), ...leaders])];
    ranked = [];
    for (const [rank, { settings, strehl: before }] of entrants.entries()) {
      // A longer run does no better than a shorter one did.
      const isBeaten =
        stage === stages.length - 1 && rank >= candidates && ranked.some(({ strehl }) => strehl > before);
      if (!isBeaten) ranked.push({ settings, strehl: await scoreOf(settings, frames, stage) });
      advance(1 / entrants.length);
    }
    ranked.sort((a, b) => b.strehl - a.strehl);
  }
  return ranked[0].settings;
}

/** The integrator sees through the reconstructor of `lender`, if there is one. */
export async function tuneIntegrator(
  config: Config,
  store: Store,
  operation: Operation,
  lender?: Policy,
): Promise<IntegratorSettings> {
  const { tuning } = config.experiment;
  const { modalGains } = config.integrator;
  const all = tuning.gains.flatMap((gain) =>
    tuning.leaks.flatMap((leak) => tuning.modeShares.map((modeShare) => ({ gain, leak, modeShare, modalGains }))),
  );
  if (all.length === 1) return all[0];

  const { simulator, firstStage } = config;
  const file = `tunings/${cacheKey([settingsOfCalibration({ ...config, seed: 0 }), simulator, mapsDigest(config), firstStage, tuning, modalGains, lender && policyId(lender)])}.json`;
  const stored = await store.readJson(file, 1, tuningFile);
  if (stored) return stored.integrator;
  // With a seed of its own, one tuning serves every run's.
  const integrator = await onCalibratedSystem(withSettings(config, { seed: 1 }), store, operation, async (system) => {
    if (lender) await system.policy.use(lender);
    const scoreOf: Scorer = (settings, frames, stage) =>
      score(system, settings, frames, `tuning ${stage}`, operation.signal);
    return search(all, tuning.stages, scoreOf, operation);
  });
  await store.writeJson(file, 1, { integrator });
  return integrator;
}
