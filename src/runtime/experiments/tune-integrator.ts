// Finds the integrator's best gain, leak and number of modes for one sky's statistics, on skies that are never scored.
import { z } from 'zod';
import { type Policy, policyId } from '../../learning/index.js';
import { type IntegratorSettings, integratorSettings } from '../../rtc/index.js';
import { withSettings } from '../config.js';
import type { Config } from '../config-schema.js';
import { onCalibratedRig } from '../preparation.js';
import { type Operation, progressOf } from '../procedures/operation.js';
import { cacheKey, calibrationRecipe, mapsDigest } from '../recipes.js';
import type { Rig } from '../rig.js';
import type { Store } from '../store/store.js';

const tuningFile = z.object({ integrator: integratorSettings });

/** Over the second half, because a lock that is going to fail takes a while to. */
async function score(
  rig: Rig,
  settings: IntegratorSettings,
  frames: number,
  skyName: string,
  signal: AbortSignal,
): Promise<number> {
  await rig.backend.changeConditions({ skyName });
  await rig.selectSource('sky');
  const { first } = await rig.play(
    { name: 'integrator', settings, reconstructor: rig.policy ? 'learned' : 'linear' },
    { frames },
    signal,
  );
  // In lockstep a record's index is its frame.
  return rig.backend.science.strehl(first + Math.floor(frames / 2), first + frames - 1)!;
}

async function search(rig: Rig, all: IntegratorSettings[], operation: Operation): Promise<IntegratorSettings> {
  const { stages } = rig.config.experiment.tuning;
  const total = stages.reduce(
    (sum, { candidates = all.length, frames }) => sum + Math.min(candidates, all.length) * frames,
    0,
  );
  const advance = progressOf(operation, 'tuning', total);
  let ranked = all;
  for (const [stage, { candidates, frames }] of stages.entries()) {
    const scored = [];
    for (const settings of ranked.slice(0, candidates)) {
      scored.push({ settings, strehl: await score(rig, settings, frames, `tuning ${stage}`, operation.signal) });
      advance(frames);
    }
    ranked = scored.sort((a, b) => b.strehl - a.strehl).map(({ settings }) => settings);
  }
  return ranked[0];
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
  const file = `tunings/${cacheKey([calibrationRecipe({ ...config, seed: 0 }), simulator, mapsDigest(config), firstStage, tuning, modalGains, lender && policyId(lender)])}.json`;
  const stored = await store.readJson(file, 1, tuningFile);
  if (stored) return stored.integrator;
  // With a seed of its own, one tuning serves every run's.
  const integrator = await onCalibratedRig(withSettings(config, { seed: 1 }), store, operation, async (rig) => {
    if (lender) await rig.usePolicy(lender);
    return search(rig, all, operation);
  });
  await store.writeJson(file, 1, { integrator });
  return integrator;
}
