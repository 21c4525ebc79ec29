// What this machine gives each kind of thread, found by starting one and asking it.
import type { Config } from '../config/index.js';
import { Thread } from '../threads/index.js';
import { reserveLoopCore } from './cores.js';
import type { Probe, ProbeOptions } from './entries/host-probe.js';

const startProbe = (options: ProbeOptions): Thread<Probe, ProbeOptions> => new Thread('host-probe', options);

/**
 * A loop with no work to do, paced by a timer. Beside a system it must be made in the same turn, just after that.
 * Without real-time priority the main thread soon steps down, and a thread that it starts then can never rise again.
 */
export class EmptyLoop {
  private readonly probe;

  constructor(core?: number) {
    this.probe = startProbe({ role: 'loop', core });
  }

  readonly [Symbol.asyncDispose] = (): Promise<void> => this.probe.stop();

  async run(rateHz: number, seconds: number) {
    return { ...(await this.probe.call.inEffect()), ...(await this.probe.call.tick(rateHz, seconds)) };
  }
}

export async function surveyHost(config: Config) {
  const core = reserveLoopCore({ ...config, bench: { ...config.bench, clock: 'realtime' } });
  await using background = startProbe({ role: 'trainer' });
  const trainer = await background.call.inEffect();
  await using loop = new EmptyLoop(core);
  return { ...(await loop.run(1000, 1)), trainer };
}
