// The whole configuration. Each folder owns the schema of its own section.
import { z } from 'zod';
import { benchSettings, hardwareSettings, mirrorProblem, mirrorSettings } from '../hal/index.js';
import { objectiveSettings, policySettings, reconstructorSettings, trainingSettings } from '../learning/index.js';
import {
  calibrationSettings,
  guardSettings,
  integratorSettings,
  loopSettings,
  supervisionSettings,
} from '../rtc/index.js';
import { simulatedBenchProblem, simulatorSettings } from '../sim-backend/index.js';
import { experimentSettings } from './experiments/settings.js';
import { bootstrapSettings, po4aoSettings } from './procedures/settings.js';
import { storeSettings } from './store/settings.js';

export const configSchema = z.strictObject({
  seed: z.int().min(0).default(1).describe('Seeds the simulated sky and noise, the bootstrap and the training.'),
  bench: benchSettings,
  mirror: mirrorSettings,
  hardware: hardwareSettings,
  simulator: simulatorSettings,
  loop: loopSettings,
  guard: guardSettings,
  calibration: calibrationSettings,
  integrator: integratorSettings,
  reconstructor: reconstructorSettings,
  policy: policySettings,
  objective: objectiveSettings,
  bootstrap: bootstrapSettings,
  po4ao: po4aoSettings,
  training: trainingSettings,
  supervision: supervisionSettings,
  store: storeSettings,
  experiment: experimentSettings,
});

export type Config = z.infer<typeof configSchema>;

const MAX_BUFFER_GIB = 4;

/** Why settings that are each in range cannot work together, if they cannot. */
export function configProblem(config: Config): string | undefined {
  const { bootstrap, po4ao, training, mirror } = config;
  const buffers: [keys: string, planes: number][] = [
    [
      'bootstrap.rounds × episodesPerRound × episodeFrames',
      8 * bootstrap.rounds * bootstrap.episodesPerRound * bootstrap.episodeFrames,
    ],
    ['po4ao.episodes × episodeFrames', 3 * po4ao.episodes * po4ao.episodeFrames],
    ['training.replayEpisodes × episodeFrames', 2 * training.replayEpisodes * training.episodeFrames],
  ];
  for (const [keys, planes] of buffers) {
    const gib = (4 * planes * mirror.actuatorsAcross ** 2) / 2 ** 30;
    if (gib > MAX_BUFFER_GIB) return `${keys} needs ${gib.toFixed(1)} GiB, over the limit of ${MAX_BUFFER_GIB}`;
  }
  if (bootstrap.rounds > 1 && bootstrap.imitationSteps === 0) {
    return 'bootstrap.rounds above 1 needs bootstrap.imitationSteps above 0, or an untrained policy would drive the mirror';
  }
  return mirrorProblem(mirror) ?? hardwareProblem(config) ?? simulatedBenchProblem(config);
}

function hardwareProblem({ hardware, bench }: Config): string | undefined {
  if (hardware.backend === 'simulator') return undefined;
  if (bench.clock !== 'realtime') return 'only the simulator can run in lockstep; set bench.clock = "realtime"';
  if (hardware.backend === 'module' && !hardware.module) return 'hardware.backend "module" needs hardware.module';
  if (hardware.frameShape.length > 0 && hardware.delivers === 'pixels' && hardware.pupils.length === 0)
    return 'hardware.frameShape needs hardware.pupils, by whose light the guard sees that the star is there';
  const names = [hardware.frameStream, hardware.commandStream, hardware.sourceStream, hardware.strehlStream].filter(
    Boolean,
  );
  if (new Set(names).size < names.length) return 'each stream in hardware needs a name of its own';
  return hardware.heldFrames > bench.delayFrames - 2
    ? 'bench.delayFrames must be at least 2 more than hardware.heldFrames'
    : undefined;
}
