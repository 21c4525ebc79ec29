// One lockstep experiment, from calibration to result.
import { type Config, type ConfigSources, loadConfig, withSettings } from '../config/index.js';
import { type Choice, choiceFrom, requireFit, requireKnownDelay, requireSelectable } from '../controllers/index.js';
import { InputError } from '../errors.js';
import { digest } from '../formats/index.js';
import { type Policy, policyId, policyOf, type Pretrained } from '../learning/index.js';
import { learnOnline, OnlineAgent, type Operation, warmUpWithIntegrator } from '../procedures/index.js';
import { cacheKey, mapsDigest, type Store } from '../store/index.js';
import { checkNetwork } from '../system/index.js';
import { scoreEpisodes } from './episodes.js';
import { isLearning, METHODS } from './methods.js';
import { ensureBootstrapped, onCalibratedSystem, SIMULATED } from './preparation.js';
import type { RunResult } from './result.js';
import { tuneIntegrator } from './tune-integrator.js';

export interface Experiment {
  controller: string;
  config: Config;
  /** Scored as it is, in place of the bootstrap and the learning. */
  policy?: Policy;
}

const LINEAR = { reconstructor: { kind: 'linear' } };
// A controller that diverges is a result, not a reason to end the run.
const SCORED_WHATEVER_HAPPENS = { guard: { saturatedShare: 1 } };
// The integrator, reading the true residual.
const IDEAL = { simulator: { sensor: { kind: 'ideal' } } };

export function experimentConfig(controller: string, sources: ConfigSources): Config {
  requireSelectable(controller, METHODS);
  const implied = controller === 'po4ao' || controller === 'pclb-linear' ? LINEAR : {};
  // A real bench runs in real time, and an experiment on its settings in lockstep.
  const set = [...(sources.set ?? []), 'hardware.backend=simulator', 'bench.clock=lockstep'];
  // The paper's methods have no supervision. A server keeps it whatever the method.
  const supervision = { enabled: loadConfig({ ...sources, set }, implied).reconstructor.kind !== 'linear' };
  const config = loadConfig({ ...sources, set }, { ...implied, ...SCORED_WHATEVER_HAPPENS, supervision });
  const forced = { 'pclb-linear': LINEAR, ideal: IDEAL }[controller] ?? {};
  return withSettings(config, forced, SIMULATED);
}

export const settingsIdOf = ({ controller, config, policy }: Experiment): string =>
  cacheKey([
    controller,
    withSettings(config, { seed: 0, simulator: { sky: { r0M: 1 } } }),
    mapsDigest(config),
    policy && policyId(policy),
  ]);

function describe(
  experiment: Experiment,
): Pick<RunResult, 'controller' | 'r0M' | 'seed' | 'setup' | 'settingsId' | 'summary'> {
  const { seed, bench, mirror, firstStage, simulator, experiment: plan, training } = experiment.config;
  const { r0M, ...sky } = simulator.sky;
  const optics = [
    { ...simulator, engine: '', sky, sensor: { ...simulator.sensor, kind: '' } },
    mapsDigest(experiment.config),
  ];
  const summary =
    `${bench.diameterM} m pupil,  ${mirror.actuatorsAcross} × ${mirror.actuatorsAcross} actuators, ${bench.frameRateHz} Hz, ` +
    `delay ${bench.delayFrames}, wind ${sky.windMPerS} m/s, magnitude ${sky.magnitude}, Strehl ratio at ` +
    `${simulator.science.wavelengthNm} nm, ${plan.episodes} episodes of ${training.episodeFrames} frames`;
  const setup = digest([bench, mirror, firstStage, optics, plan.episodes, plan.changes, training.episodeFrames]);
  return { controller: experiment.controller, r0M, seed, setup, settingsId: settingsIdOf(experiment), summary };
}

/** What the loop closes with, and what it goes on learning from. */
interface Start {
  choice: Choice;
  policy?: Policy;
  pretrained?: Pretrained;
}

async function prepare({ controller, config, policy }: Experiment, store: Store, operation: Operation): Promise<Start> {
  if (policy) {
    if (!isLearning(controller)) throw new InputError(`--policy cannot be used with --controller ${controller}`);
    return { choice: { name: 'policy' }, policy };
  }
  const isPclb = controller === 'pclb' || controller === 'pclb-linear';
  // The other controllers need the bootstrap only for a learned reconstructor.
  const bootstrapped =
    isPclb || (config.reconstructor.kind === 'learned' && controller !== 'ideal')
      ? await ensureBootstrapped(config, store, operation)
      : undefined;
  const lender = bootstrapped && policyOf(bootstrapped.state);

  const reconstructor = lender ? 'learned' : 'linear';
  if (controller === 'integrator' || controller === 'ideal') {
    const settings = await tuneIntegrator(config, store, operation, lender);
    return { choice: { name: 'integrator', settings, reconstructor }, policy: lender };
  }
  if (!isLearning(controller)) return { choice: choiceFrom(config, controller, reconstructor), policy: lender };
  const pretrained = isPclb
    ? bootstrapped!
    : await onCalibratedSystem(config, store, operation, async (system) => {
        if (lender) await system.policy.use(lender);
        await system.simulator.changeConditions({ skyName: 'warm-up' });
        return warmUpWithIntegrator(system, operation);
      });
  return { choice: { name: 'policy' }, policy: policyOf(pretrained.state), pretrained };
}

export async function runExperiment(experiment: Experiment, store: Store, operation: Operation): Promise<RunResult> {
  const { config } = experiment;
  if (config.simulator.sensor.kind === 'ideal' && experiment.controller !== 'ideal')
    throw new InputError('simulator.sensor.kind "ideal" reads the truth, and is only for --controller ideal');
  const late = config.experiment.changes.find(({ episode }) => episode > config.experiment.episodes);
  if (late)
    throw new InputError(
      `experiment.changes names episode ${late.episode}, but the run has ${config.experiment.episodes}`,
    );
  const startedMs = performance.now();
  const { choice, policy, pretrained } = await prepare(experiment, store, operation);

  return onCalibratedSystem(config, store, operation, async (system) => {
    if (choice.name === 'policy') requireKnownDelay(system);
    if (experiment.policy) await checkNetwork(requireFit(experiment.policy, system), system);
    if (policy) await system.policy.use(policy);
    // Every controller meets this sky at its first frame, and nothing was trained or tuned on it.
    await system.simulator.changeConditions({ skyName: 'scored' });
    await system.light.select('sky');
    const agent = pretrained && config.training.enabled ? new OnlineAgent(system, pretrained) : undefined;
    await system.loop.close(choice);
    const scores = await scoreEpisodes(
      system,
      operation,
      agent && ((episodes) => learnOnline(system, agent, episodes)),
    );
    const integrator = choice.name === 'integrator' ? choice.settings : undefined;
    const outcome = { ...scores, integrator, learning: agent?.counts, seconds: (performance.now() - startedMs) / 1000 };
    return { format: 'pclb-run', version: 1, ...describe(experiment), ...outcome };
  });
}
