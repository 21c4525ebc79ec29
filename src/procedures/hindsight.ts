// The check of a policy from outside: how far its actions would have been from the best ones, in the frames just gone.
import { isDeepStrictEqual } from 'node:util';
import { FrameEngine } from '../compute/index.js';
import { CONTROLLERS } from '../controllers/index.js';
import type { Policy } from '../learning/index.js';
import { ShadowRunner } from '../rtc/index.js';
import type { Needs } from '../system/index.js';

const FRAMES = 400;

/** The variance that it would have left over what the live one left, or NaN if too few frames came in a row to tell. */
export async function hindsightRatio(
  { config, loop, bench, calibration, policy: live }: Needs<'config' | 'loop' | 'bench' | 'calibration' | 'policy'>,
  policy: Policy,
): Promise<number> {
  const { telemetry } = loop;
  const needsPixels = !isDeepStrictEqual(policy.reconstructor, live.current?.reconstructor);
  const shadow = await ShadowRunner.create({ policy }, calibration!, bench, new FrameEngine(config.loop.engine));
  try {
    const [record, { count }] = [telemetry.blank(), telemetry.records];
    for (let index = Math.max(0, count - FRAMES); index < count; index++) {
      if (!telemetry.read(index, record) || CONTROLLERS[record.controller] !== 'policy') continue;
      await shadow.follow({ ...record, pixels: needsPixels ? record.pixels : undefined });
    }
    const { frames, ownResidualNm, appliedResidualNm } = shadow.score;
    return frames === 0 ? NaN : (ownResidualNm! / appliedResidualNm!) ** 2;
  } finally {
    await shadow.release();
  }
}
