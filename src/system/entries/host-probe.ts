// Entry point of a thread that takes a role and does no work in it: the floor under any loop on this machine.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { Timings } from '../../compute/index.js';
import { block, nowUs } from '../../hal/index.js';
import {
  answerCalls,
  areDenormalsFlushed,
  collectorInSlack,
  type Role,
  schedulingInEffect,
  startData,
  takeRole,
} from '../../threads/index.js';

export interface ProbeOptions {
  role: Role;
  core?: number;
}

const probe = {
  inEffect: () => ({
    ...schedulingInEffect(),
    flushesDenormals: areDenormalsFlushed(),
    collectsInSlack: globalThis.gc !== undefined,
  }),

  /** A tick is missed if the next is due before this thread has woken for it. */
  async tick(rateHz: number, seconds: number) {
    const [periodUs, lateness, collect] = [1e6 / rateHz, new Timings(), collectorInSlack()];
    const [startUs, ticks] = [nowUs(), Math.ceil(rateHz * seconds)];
    let missed = 0;
    for (let tick = 1; tick <= ticks; tick++) {
      block((startUs + tick * periodUs - nowUs()) / 1000);
      const lateUs = nowUs() - startUs - tick * periodUs;
      lateness.add(lateUs);
      missed += Number(lateUs >= periodUs);
      collect();
      await yieldToEvents();
    }
    return { lateness: lateness.quantiles(), missedShare: missed / ticks };
  },
};
export type Probe = typeof probe;

const { role, core } = startData.options as ProbeOptions;
takeRole(role, 'realtime', core);
answerCalls(probe);
