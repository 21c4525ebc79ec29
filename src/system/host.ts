// What this machine gives each kind of thread, found by starting one and asking it.
import type { Config } from '../config/index.js';
import { Thread } from '../threads/index.js';
import { reserveLoopCore } from './cores.js';
import type { Probe, ProbeOptions } from './entries/host-probe.js';

async function onProbe<Result>(
  options: ProbeOptions,
  ask: (probe: Thread<Probe, ProbeOptions>['call']) => Promise<Result>,
): Promise<Result> {
  const thread = new Thread<Probe, ProbeOptions>('host-probe', options);
  return ask(thread.call).finally(() => thread.stop());
}

/** A loop with no work to do, paced by a timer. */
export const emptyLoop = (rateHz: number, seconds: number): ReturnType<Probe['tick']> =>
  onProbe({ role: 'loop' }, (probe) => probe.tick(rateHz, seconds));

export async function surveyHost(config: Config) {
  const core = reserveLoopCore({ ...config, bench: { ...config.bench, clock: 'realtime' } });
  const trainer = await onProbe({ role: 'trainer' }, (probe) => probe.inEffect());
  const loop = await onProbe({ role: 'loop', core }, async (probe) => ({
    ...(await probe.inEffect()),
    ...(await probe.tick(1000, 1)),
  }));
  return { ...loop, trainer };
}
