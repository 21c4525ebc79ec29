// Missed frames against the wall clock, as every benchmark gives them.
import type { Status } from '../../protocol/index.js';

type Counts = Pick<Status, 'frame' | 'framesMissed' | 'framesSlipped'>;

/** Shares of the frame periods between two statuses: those that the loop missed, those that the camera did, and both. */
export function missedBetween(before: Counts, after: Counts): Record<'loop' | 'slipped' | 'all', number> {
  const [frames, missed, slipped] = (['frame', 'framesMissed', 'framesSlipped'] as const).map(
    (count) => after[count] - before[count],
  );
  const periods = frames + slipped;
  return { loop: missed / periods, slipped: slipped / periods, all: (missed + slipped) / periods };
}

export function missedPercents(before: Counts, after: Counts) {
  const { all, loop, slipped } = missedBetween(before, after);
  return { missedPercent: 100 * all, loopMissedPercent: 100 * loop, slippedPercent: 100 * slipped };
}
