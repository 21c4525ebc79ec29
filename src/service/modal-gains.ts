// Modal gains hold for the modes that they were given for, and optimised ones only at the gain that they were found at.
import type { Calibration } from '../calibration/index.js';
import { dot, rowsOf } from '../compute/index.js';
import { withSettings } from '../config/index.js';
import type { Uses } from './context.js';

// Of a mode, what its namesake must hold to be the same one.
const LEAST_OVERLAP = 0.9;

type Gains = Uses<'config' | 'typedModalGains', 'events'>;

function setModalGains({ system }: Gains, modalGains: number[], typed?: number[]): void {
  system.config = withSettings(system.config, { integrator: { modalGains } });
  system.typedModalGains = typed;
}

export function useOptimisedGains(context: Gains, modalGains: number[]): void {
  const { config, typedModalGains } = context.system;
  setModalGains(context, modalGains, typedModalGains ?? config.integrator.modalGains);
}

/** Goes back to those that the operator gave. */
export function dropOptimisedGains(context: Gains): void {
  const { typedModalGains } = context.system;
  if (!typedModalGains) return;
  setModalGains(context, typedModalGains);
  context.events.log.warn('the modal gains of gains.optimise are dropped, since they were for another integrator.gain');
}

export function dropGainsOfOtherModes(context: Gains, before: Calibration, { id, basis }: Calibration): void {
  const cells = basis.actuatorsAcross ** 2;
  const [shapes, analysers] = [rowsOf(before.basis.commands, cells), rowsOf(basis.analysers, cells)];
  const isStale = context.system.config.integrator.modalGains
    .slice(0, basis.count)
    .some(
      (gain, mode) =>
        gain !== 1 && mode < shapes.length && Math.abs(dot(shapes[mode], analysers[mode])) < LEAST_OVERLAP,
    );
  if (!isStale) return;
  setModalGains(context, []);
  context.events.alarm(
    `integrator.modalGains are dropped, because calibration ${id} has other modes; call gains.optimise, or set them anew`,
  );
}
