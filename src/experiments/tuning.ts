// Finds a rival's best settings for one sky's statistics, on skies that are never scored.
import { z } from 'zod';
import { type Config, configSchema, withSettings } from '../config/index.js';
import type { Choice } from '../controllers/index.js';
import { type Policy, policyId } from '../learning/index.js';
import { type Operation, optimiseGains, progressOf } from '../procedures/index.js';
import { methods } from '../protocol/index.js';
import { cacheKey, mapsDigest, settingsOfCalibration, type Store } from '../store/index.js';
import type { SimulatedSystem } from '../system/truth.js';
import { onCalibratedSystem } from './preparation.js';

type Rival = Extract<Choice, { name: 'integrator' | 'predictor' }>;
type Stages = Config['experiment']['tuning']['stages'];
type Scorer<Settings> = (settings: Settings, frames: number, stage: number) => Promise<number>;

// A shorter run would score the predictor before it has learned.
const LEAST_LEARNING_FRAMES = 1500;
// Between two looks at whether the tuning has been cancelled.
const STRETCH_FRAMES = 500;

async function onSky<Result>(system: SimulatedSystem, choice: Choice, skyName: string, use: () => Promise<Result>) {
  await system.simulator.changeConditions({ skyName });
  await system.light.select('sky');
  await system.loop.close(choice);
  const result = await use();
  await system.loop.open();
  return result;
}

/** Over the second half, because a lock that is going to fail takes a while to. */
async function score({ loop, science }: SimulatedSystem, frames: number, signal: AbortSignal): Promise<number> {
  // In lockstep a record's index is its frame.
  const first = loop.records.count;
  for (let left = frames; left > 0; left -= STRETCH_FRAMES) {
    signal.throwIfAborted();
    await loop.call.passFrames(Math.min(left, STRETCH_FRAMES));
    if (loop.state.loop === 'tripped') throw new Error(`the loop tripped in its tuning, because ${loop.state.reason}`);
  }
  return science.strehl(first + Math.floor(frames / 2), first + frames - 1)!;
}

/** A strong leak starts worse but may be the only one that keeps lock, so the best of each leak stays in to the end. */
export async function search<Settings extends { leak: number }>(
  all: Settings[],
  stages: Stages,
  scoreOf: Scorer<Settings>,
  operation: Operation,
): Promise<Settings> {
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

function planFor(
  { name, settings }: Rival,
  { experiment: { tuning } }: Config,
): { all: Rival['settings'][]; stages: Stages } {
  const { gains, leaks, modeShares, predictor, stages } = tuning;
  const isIntegrator = name === 'integrator';
  const axes = isIntegrator
    ? { gain: gains, leak: leaks, modeShare: modeShares }
    : { gain: predictor.gains, leak: predictor.leaks, regularisation: predictor.regularisations };
  const all = Object.entries<number[] | undefined>(axes).reduce(
    (some, [key, values = []]) => some.flatMap((one) => values.map((value) => ({ ...one, [key]: value }))),
    [settings],
  );
  if (isIntegrator) return { all, stages };
  const longer = stages.filter(({ frames }) => frames > LEAST_LEARNING_FRAMES);
  return { all, stages: [{ frames: LEAST_LEARNING_FRAMES }, ...longer] };
}

/** The same integrator with a gain for each mode, as `gains.optimise` finds them. */
async function withModalGains(system: SimulatedSystem, start: Rival & { name: 'integrator' }, operation: Operation) {
  const plan = methods['gains.optimise'].params.parse({});
  const { gains } = await onSky(system, start, 'modal gains', () => optimiseGains(system, start, plan, operation));
  return { ...start.settings, gain: 1, modalGains: gains };
}

/** It sees through the reconstructor of `lender`, if there is one. Other controllers have nothing to tune. */
export async function tune(
  given: Choice,
  config: Config,
  store: Store,
  operation: Operation,
  lender?: Policy,
): Promise<Choice> {
  if (given.name !== 'integrator' && given.name !== 'predictor') return given;
  const withOwn = (settings: Rival['settings']): Rival => ({ ...given, settings }) as Rival;
  const { all, stages } = planFor(given, config);
  if (all.length === 1) return withOwn(all[0]);

  const { simulator, firstStage, supervision } = config;
  const bench = [settingsOfCalibration({ ...config, seed: 0 }), simulator, mapsDigest(config), firstStage, supervision];
  const file = `tunings/${cacheKey([bench, all, stages, lender && policyId(lender)])}.json`;
  const stored = await store.readJson(file, 1, z.object({ settings: configSchema.shape[given.name] }));
  if (stored) return withOwn(stored.settings);
  // With a seed of its own, one tuning serves every run's.
  const settings = await onCalibratedSystem(withSettings(config, { seed: 1 }), store, operation, async (system) => {
    if (lender) await system.policy.use(lender);
    const known = new Map<string, Promise<number>>();
    const scoreOf: Scorer<Rival['settings']> = (one, frames, stage) =>
      known.getOrInsertComputed(JSON.stringify([one, stage]), () =>
        onSky(system, withOwn(one), `tuning ${stage}`, () => score(system, frames, operation.signal)),
      );
    const best = withOwn(await search(all, stages, scoreOf, operation));
    if (best.name !== 'integrator' || best.settings.modalGains.length > 0) return best.settings;
    const modal = await withModalGains(system, best, operation);
    const last = [stages.at(-1)!.frames, stages.length - 1] as const;
    return (await scoreOf(modal, ...last)) > (await scoreOf(best.settings, ...last)) ? modal : best.settings;
  });
  await store.writeJson(file, 1, { settings });
  return withOwn(settings);
}
