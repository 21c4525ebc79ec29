// Sends gradient steps to the trainer a few at a time, so that a procedure can show progress and be cancelled.
import type { KnownConfig } from '../config/index.js';
import type { TrainerThread } from '../system/index.js';
import type { Loss } from '../trainer/index.js';

const STEPS_PER_CALL = 20;

/** Roughly how long things take, counted in gradient steps of one network. */
export function effortOf(work: Loss | 'frame', { objective }: KnownConfig): number {
  const efforts = { frame: 0.2, reconstructor: 1, imitation: 1, dynamics: objective.ensemble };
  return work === 'policy' ? objective.horizon * (1 + 0.7 * objective.ensemble) : efforts[work];
}

export function minimiser(trainer: TrainerThread, config: KnownConfig, advance: (effort: number) => void) {
  return async (loss: Loss, rates: number[]): Promise<void> => {
    for (let step = 0; step < rates.length; step += STEPS_PER_CALL) {
      const some = rates.slice(step, step + STEPS_PER_CALL);
      await trainer.call.minimise(loss, some);
      advance(some.length * effortOf(loss, config));
    }
  };
}
