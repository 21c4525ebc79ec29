// Why settings that are each in range cannot work together.
import { bytesOfBundle } from '../calibration/index.js';
import { sizeOf } from '../compute/index.js';
import { mirrorProblem, signalProblem } from '../hal/index.js';
import { firstStageProblem } from '../optics/index.js';
import { MAX_UPLOAD_BYTES } from '../protocol/index.js';
import { DETAIL_SLOTS } from '../rtc/index.js';
import { seeingProblem, simulatedBenchProblem } from '../sim-backend/index.js';
import { describeBench, isSimulated } from './bench-description.js';
import type { Config } from './schema.js';

const MAX_BUFFER_GIB = 4;

export function configProblem(config: Config): string | undefined {
  const { bootstrap, po4ao, training, mirror } = config;
  const buffers: [keys: string, planes: number][] = [
    [
      'bootstrap.rounds × episodesPerRound × episodeFrames',
      8 * bootstrap.rounds * bootstrap.episodesPerRound * bootstrap.episodeFrames,
    ],
    [
      'twin.effort × bootstrap.rounds × episodesPerRound × episodeFrames',
      3 * config.twin.effort * bootstrap.rounds * bootstrap.episodesPerRound * bootstrap.episodeFrames,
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
  return (
    mirrorProblem(mirror) ??
    hardwareProblem(config) ??
    firstStageProblem(config.firstStage) ??
    simulatorProblem(config) ??
    cameraProblem(config) ??
    calibrationProblem(config)
  );
}

function hardwareProblem({ hardware, bench }: Config): string | undefined {
  if (hardware.signal !== 'pixels' && hardware.frameShape.length === 0)
    return 'hardware.signal needs hardware.frameShape; for the simulator, set simulator.sensor.signal or simulator.sensor.kind';
  if (hardware.backend === 'simulator') return undefined;
  if (bench.clock !== 'realtime') return 'only the simulator can run in lockstep; set bench.clock = "realtime"';
  if (hardware.backend === 'module' && !hardware.module) return 'hardware.backend "module" needs hardware.module';
  const names = [hardware.frameStream, hardware.commandStream, hardware.sourceStream, hardware.strehlStream].filter(
    Boolean,
  );
  if (new Set(names).size < names.length) return 'each stream in hardware needs a name of its own';
  return hardware.heldFrames > bench.delayFrames - 2
    ? 'bench.delayFrames must be at least 2 more than hardware.heldFrames'
    : undefined;
}

function simulatorProblem(config: Config): string | undefined {
  const { delivers, frameShape } = config.hardware;
  // A real bench may borrow the simulated sensor's description.
  if (!isSimulated(config))
    return delivers === 'pixels' && frameShape.length === 0 ? simulatedBenchProblem(config) : undefined;
  const later = config.experiment.changes.flatMap(({ r0M }) => r0M ?? []);
  return (
    simulatedBenchProblem(config) ??
    seeingProblem(config, config.simulator.sky.r0M, 'simulator.sky.r0M') ??
    seeingProblem(config, Math.min(config.simulator.sky.r0M, ...later), 'the r0M in experiment.changes of')
  );
}

/** One that could be measured and stored, but never read again. */
function calibrationProblem(config: Config): string | undefined {
  const [bench, { modes, cutOff }] = [describeBench(config), config.calibration];
  // Slopes and centroids have no size until their pupil images are found.
  if (bench.camera.signal !== 'pixels' && bench.camera.pupils.length === 0) return undefined;
  const bytes = bytesOfBundle(bench, modes, cutOff || modes);
  if (bytes <= MAX_UPLOAD_BYTES.calibrations) return undefined;
  const [needed, most] = [bytes, MAX_UPLOAD_BYTES.calibrations].map((size) => Math.ceil(size / 2 ** 20));
  return `a calibration of ${modes} modes needs ${needed} MiB, over the limit of ${most}; lower calibration.modes, or read fewer pixels`;
}

function cameraProblem(config: Config): string | undefined {
  const { camera } = describeBench(config);
  const gib = (4 * DETAIL_SLOTS * (sizeOf(camera.shape) + 4 * config.mirror.actuatorsAcross ** 2)) / 2 ** 30;
  if (gib <= MAX_BUFFER_GIB) return signalProblem(camera);
  const keys = isSimulated(config) ? 'simulator.sensor.binning, marginPixels or spotPixels' : 'hardware.frameShape';
  return `${DETAIL_SLOTS} frames of ${camera.shape.join(' × ')} pixels need ${gib.toFixed(1)} GiB, over the limit of ${MAX_BUFFER_GIB}; change ${keys}`;
}
