// One lockstep experiment, from calibration to result.
import { withSettings } from '../config/index.js';
import { requireFit, requireKnownDelay } from '../controllers/index.js';
import { InputError } from '../errors.js';
import { digest } from '../formats/index.js';
import { policyId } from '../learning/index.js';
import { learnOnline, OnlineAgent, type Operation } from '../procedures/index.js';
import { cacheKey, mapsDigest, type Store } from '../store/index.js';
import { checkNetwork } from '../system/index.js';
import { scoreEpisodes } from './episodes.js';
import type { Experiment } from './methods.js';
import { onCalibratedSystem } from './preparation.js';
import type { RunResult } from './result.js';
import { prepareStart } from './start.js';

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
  const { choice, policy, pretrained } = await prepareStart(experiment, store, operation);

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
