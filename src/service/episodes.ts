// Whole episodes of the closed loop, for a trainer outside the server. Each follows on from the last.
import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { joinRows } from '../compute/index.js';
import { CONTROLLERS } from '../controllers/index.js';
import { InputError } from '../errors.js';
import { type episodeQuery, toWireArray } from '../protocol/index.js';
import { policyIdOf } from '../rtc/index.js';
import type { Needs } from '../system/index.js';

const POLL_MS = 20;
// So that a request whose client has gone ends soon. The client asks again.
const LONGEST_WAIT_MS = 1000;
// Clear of the slots that the loop overwrites while an episode is copied.
const MARGIN_FRAMES = 1024;

/** A stretch that ends early, with an opening, a lost lock or another controller, is passed over. */
export async function nextEpisode(
  { loop: { records }, config, bench }: Needs<'loop' | 'config' | 'bench'>,
  { from = records.count, frames = config.training.episodeFrames }: z.infer<typeof episodeQuery>,
): Promise<object> {
  const { capacity } = records.shared;
  if (frames > capacity / 2)
    throw new InputError(`frames is ${frames}, over half of the ${capacity} that the server holds`);
  if (from > records.count) throw new InputError(`from is ${from}, but this server has only ${records.count} records`);
  const lost = Math.max(0, records.count - capacity + MARGIN_FRAMES - from);
  const controllerAt = (index: number): string => CONTROLLERS[records.scalar(index, 'controller')];
  let first = from + lost;
  for (let end = first, waitedMs = 0; end - first < frames;) {
    if (end < records.count) {
      if (controllerAt(end) === 'none' || records.scalar(end, 'scripted')) first = end + 1;
      else if (controllerAt(end) !== controllerAt(first)) first = end;
      end++;
    } else if ((waitedMs += POLL_MS) > LONGEST_WAIT_MS) return { next: first, lost, episode: null };
    else await sleep(POLL_MS);
  }

  const indices = Array.from({ length: frames }, (_, offset) => first + offset);
  const across = bench.mirror.geometry.actuatorsAcross;
  const [observation, action] = (['observation', 'action'] as const).map((name) =>
    toWireArray(joinRows(indices.map((index) => records.vector(index, name))), [frames, across, across], 'msgpack'),
  );
  const [frame, streak, policies] = (['frame', 'streak', 'policy'] as const).map((name) =>
    records.column(name, first, frames),
  );
  const controller = controllerAt(first);
  if (first < records.oldest) return { next: first, lost, episode: null };
  const policy = policies.map((number) => (controller === 'policy' ? policyIdOf(number) : null));
  return { next: first + frames, lost, episode: { observation, action, frame, streak, controller, policy } };
}
