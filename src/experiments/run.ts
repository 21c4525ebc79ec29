// One lockstep experiment, from calibration to result.
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { type Config, withSettings } from '../config/index.js';
import { needsKnownDelay, requireFit, requireKnownDelay } from '../controllers/index.js';
import { InputError } from '../errors.js';
import { digest } from '../formats/index.js';
import { type Policy, policyId } from '../learning/index.js';
import { learnOnline, OnlineAgent, type Operation } from '../procedures/index.js';
import { cacheKey, mapsDigest, METHOD_VERSION, type Store } from '../store/index.js';
import { checkNetwork } from '../system/index.js';
import { scoreEpisodes } from './episodes.js';
import type { Experiment } from './methods.js';
import { onCalibratedSystem } from './preparation.js';
import { RESULT_VERSION, type RunResult } from './result.js';
import { prepareStart } from './start.js';

export const settingsIdOf = ({ controller, config, policy }: Experiment): string =>
  cacheKey([
    controller,
    withSettings(config, { seed: 0, simulator: { sky: { r0M: 1 } } }),
    mapsDigest(config),
    policy && policyId(policy),
  ]);

/** Loading made each file's path absolute, which would tell a result's reader about this machine. */
function withRelativePaths(config: Config): RunResult['settings'] {
  const portable = (key: string, value: unknown): unknown =>
    key.endsWith('File') && typeof value === 'string' && value ? relative('.', value) : value;
  return JSON.parse(JSON.stringify(config, portable)) as RunResult['settings'];
}

function describe(experiment: Experiment) {
  const { controller, config, policy } = experiment;
  const { seed, bench, mirror, firstStage, simulator, experiment: plan, training } = config;
  const { r0M, ...sky } = simulator.sky;
  const maps = mapsDigest(config);
  const optics = [{ ...simulator, engine: '', sky, sensor: { ...simulator.sensor, kind: '' } }, maps];
  const summary =
    `${bench.diameterM} m pupil, ${mirror.actuatorsAcross} × ${mirror.actuatorsAcross} actuators, ${bench.frameRateHz} Hz, ` +
    `delay ${bench.delayFrames}, wind ${sky.windMPerS} m/s, magnitude ${sky.magnitude}, Strehl ratio at ` +
    `${simulator.science.wavelengthNm} nm, ${plan.episodes} episodes of ${training.episodeFrames} frames`;
  return {
    controller,
    r0M,
    seed,
    setup: digest([bench, mirror, firstStage, optics, plan.episodes, plan.changes, training.episodeFrames]),
    settingsId: settingsIdOf(experiment),
    summary,
    methodVersion: METHOD_VERSION,
    settings: withRelativePaths(config),
    maps,
    scoredPolicy: policy && policyId(policy),
  };
}

export function requireRunnable({ controller, config }: Experiment): void {
  if (config.simulator.sensor.kind === 'ideal' && controller !== 'ideal')
    throw new InputError('simulator.sensor.kind "ideal" reads the truth, and is only for --controller ideal');
  const { changes, episodes } = config.experiment;
  const late = changes.find(({ episode }) => episode > episodes);
  if (late) throw new InputError(`experiment.changes names episode ${late.episode}, but the run has ${episodes}`);
  // The one file that loading the settings does not read.
  const { basisFile } = config.calibration;
  if (basisFile && !existsSync(basisFile)) throw new InputError(`calibration.basisFile ${basisFile} does not exist`);
}

/** `trained` is the policy that was live at the end, if the run made it. */
export async function runExperiment(
  experiment: Experiment,
  store: Store,
  operation: Operation,
): Promise<Omit<RunResult, 'release'> & { trained?: Policy }> {
  requireRunnable(experiment);
  const { config } = experiment;
  const startedMs = performance.now();
  const { choice, policy, pretrained, warmUpStrehls } = await prepareStart(experiment, store, operation);

  return onCalibratedSystem(config, store, operation, async (system) => {
    if (needsKnownDelay(choice.name)) requireKnownDelay(system);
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
    const trained = pretrained && system.policy.current;
    return {
      format: 'pclb-run',
      version: RESULT_VERSION,
      ...describe(experiment),
      ...scores,
      reconstructor: choice.reconstructor ?? (policy?.reconstructor ? 'learned' : 'linear'),
      tuned: choice.settings,
      integrator: choice.name === 'integrator' ? choice.settings : undefined,
      warmUpStrehls,
      learning: agent?.counts,
      seconds: (performance.now() - startedMs) / 1000,
      trainedPolicy: trained && policyId(trained),
      trained,
    };
  });
}
