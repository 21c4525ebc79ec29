// Scores a closed loop episode by episode, by what the science camera sees.
import { mean } from '../../compute/index.js';
import type { LongExposure } from '../../hal/index.js';
import type { RecordSpan, Verdict } from '../../rtc/index.js';
import { type Operation, progressOf } from '../procedures/operation.js';
import type { Rig } from '../rig.js';
import { convergedEpisodes, type EpisodeResult, type RunResult, stackExposures } from './result.js';

const IMAGES_PER_EPISODE = 100;

/** In lockstep a record's index is its frame. */
function summarise(rig: Rig, { first, count }: RecordSpan): Omit<EpisodeResult, 'reacquisitions'> {
  const column = (name: 'residual' | 'diffractedLight'): number[] =>
    Array.from({ length: count }, (_, offset) => rig.records.scalar(first + offset, name));
  const diffractedLight = mean(column('diffractedLight'));
  return {
    strehl: rig.backend.science.strehl(first, first + count - 1)!,
    reward: -mean(column('residual').map((residual) => (residual * rig.bench.mirror.unitNm) ** 2)),
    diffractedLight: Number.isFinite(diffractedLight) ? diffractedLight : null,
  };
}

export async function scoreEpisodes(
  rig: Rig,
  operation: Operation,
  betweenEpisodes?: () => Promise<void>,
): Promise<Pick<RunResult, 'strehl' | 'episodes' | 'exposure'>> {
  const { experiment, training } = rig.config;
  const converged = convergedEpisodes(experiment.episodes);
  const advance = progressOf(operation, 'episodes', experiment.episodes);
  const episodes: EpisodeResult[] = [];
  const exposures: LongExposure[] = [];
  let { sky } = rig.config.simulator;
  let reacquisitions = 0;
  rig.on('verdict', ({ kind }: Verdict) => (reacquisitions += Number(kind === 'lostLock')));

  for (let episode = 1; episode <= experiment.episodes; episode++) {
    for (const { episode: from, mirrorShiftPitches, ...weather } of experiment.changes) {
      if (from !== episode) continue;
      sky = { ...sky, ...weather };
      await rig.backend.changeConditions({ sky, ...(mirrorShiftPitches && { mirrorShiftPitches }) });
    }
    const isScored = episode > experiment.episodes - converged;
    if (isScored)
      await rig.backend.changeConditions({ imageEveryFrames: Math.ceil(training.episodeFrames / IMAGES_PER_EPISODE) });

    reacquisitions = 0;
    const span = await rig.passFrames(training.episodeFrames);
    if (rig.state.loop === 'tripped')
      throw new Error(`the loop tripped in episode ${episode}, because ${rig.state.reason}`);
    episodes.push({ ...summarise(rig, span), reacquisitions });
    if (isScored) exposures.push(rig.backend.science.longExposure!(span.first, span.first + span.count - 1));
    if (episode < experiment.episodes) await betweenEpisodes?.();
    advance(1);
  }
  return {
    strehl: mean(episodes.slice(-converged).map(({ strehl }) => strehl)),
    episodes,
    exposure: stackExposures(exposures),
  };
}
