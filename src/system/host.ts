// What this machine gives each kind of thread, found by starting one and asking it.
import type { Config } from '../config/index.js';
import { Thread } from '../threads/index.js';
import { reserveLoopCore } from './cores.js';
import type { Probe, ProbeOptions } from './entries/host-probe.js';

const startProbe = (options: ProbeOptions): Thread<Probe, ProbeOptions> => new Thread('host-probe', options);

/** A loop with no work to do, paced by a timer. */
export async function emptyLoop(rateHz: number, seconds: number): ReturnType<Probe['tick']> {
  await using probe = startProbe({ role: 'loop' });
  return await probe.call.tick(rateHz, seconds);
}

export async function surveyHost(config: Config) {
  const core = reserveLoopCore({ ...config, bench: { ...config.bench, clock: 'realtime' } });
  await using background = startProbe({ role: 'trainer' });
  const trainer = await background.call.inEffect();
  await using loop = startProbe({ role: 'loop', core });
  return { ...(await loop.call.inEffect()), ...(await loop.call.tick(1000, 1)), trainer };
}
