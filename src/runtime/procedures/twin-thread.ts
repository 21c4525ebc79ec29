import { hasTwin, type Tutor, type TutorOptions } from '../../twin/index.js';
import type { Rig } from '../rig.js';
import { Thread } from '../workers/thread.js';

export type TwinThread = Thread<Tutor, TutorOptions>;

/** Undefined if the calibration has no twin, or the settings forbid it. */
export function startTwin({
  bench,
  calibration,
  telemetry,
  config,
}: Pick<Rig, 'bench' | 'calibration' | 'telemetry' | 'config'>): TwinThread | undefined {
  const { twin: settings, firstStage, objective, seed } = config;
  const bundle = calibration?.bundle;
  if (!bundle || !hasTwin(bundle) || settings.use === 'never') return undefined;
  const options = { bench, telemetry: telemetry.shared, firstStage, objective, settings, seed };
  return new Thread('twin', { ...options, calibration: { ...calibration, bundle } });
}
