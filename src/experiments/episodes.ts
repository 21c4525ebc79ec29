// Scores a closed loop episode by episode, by what the science camera sees.
import { mean } from '../compute/index.js';
import type { LongExposure } from '../hal/index.js';
import { type Operation, progressOf } from '../procedures/index.js';
import type { RecordSpan, Verdict } from '../rtc/index.js';
import type { System } from '../system/index.js';
import type { SimulatedSystem } from '../system/truth.js';
import { convergedEpisodes, type EpisodeResult, type RunResult, stackExposures } from './result.js';

const IMAGES_PER_EPISODE = 100;

/** In lockstep a record's index is its frame. */
function summarise(
  { loop, science, bench }: System,
  { first, count }: RecordSpan,
): Omit<EpisodeResult, 'reacquisitions'> {
  const diffractedLight = mean(loop.records.column('diffractedLight', first, count));
  return {
    strehl: science.strehl(first, first + count - 1)!,
    reward: -mean(
      loop.records.column('residual', first, count).map((residual) => (residual * bench.mirror.unitNm) ** 2),
    ),
    diffractedLight: Number.isFinite(diffractedLight) ? diffractedLight : null,
  };
}

/** `follow` has its turn between two episodes, which is when `episodes` yields. */
export async function scoreEpisodes(
  system: SimulatedSystem,
  operation: Operation,
  follow: (episodes: AsyncIterable<void>) => Promise<unknown> = Array.fromAsync,
): Promise<Pick<RunResult, 'strehl' | 'episodes' | 'exposure'>> {
  const [{ loop, simulator, science }, { experiment, training }] = [system, system.config];
  const converged = convergedEpisodes(experiment.episodes);
  const advance = progressOf(operation, 'episodes', experiment.episodes);
  const episodes: EpisodeResult[] = [];
  const exposures: LongExposure[] = [];
  let { sky } = system.config.simulator;
  let reacquisitions = 0;
  loop.on('verdict', ({ kind }: Verdict) => (reacquisitions += Number(kind === 'lostLock')));

  async function* play(): AsyncGenerator<void> {
    for (let episode = 1; episode <= experiment.episodes; episode++) {
      for (const { episode: from, mirrorShiftPitches, ...weather } of experiment.changes) {
        if (from !== episode) continue;
        sky = { ...sky, ...weather };
        await simulator.changeConditions({ sky, ...(mirrorShiftPitches && { mirrorShiftPitches }) });
      }
      const isScored = episode > experiment.episodes - converged;
      if (isScored)
        await simulator.changeConditions({ imageEveryFrames: Math.ceil(training.episodeFrames / IMAGES_PER_EPISODE) });

      reacquisitions = 0;
      const span = await loop.call.passFrames(training.episodeFrames);
      if (loop.state.loop === 'tripped')
        throw new Error(`the loop tripped in episode ${episode}, because ${loop.state.reason}`);
      episodes.push({ ...summarise(system, span), reacquisitions });
      if (isScored) exposures.push(science.longExposure!(span.first, span.first + span.count - 1));
      if (episode < experiment.episodes) yield;
      advance(1);
    }
  }
  await follow(play());
  return {
    strehl: mean(episodes.slice(-converged).map(({ strehl }) => strehl)),
    episodes,
    exposure: stackExposures(exposures),
  };
}
