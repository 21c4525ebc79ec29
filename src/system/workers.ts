// Starts the threads that work beside the loop. Whoever starts one stops it.
import { addAbortListener } from 'node:events';
import { measuredGeometry } from '../calibration/index.js';
import { Thread } from '../threads/index.js';
import type { Trainer, TrainerOptions } from '../trainer/index.js';
import { hasTwin, type TwinTrainer, type TwinTrainerOptions } from '../twin/index.js';
import { withFreeCores } from './cores.js';
import type { Numerics, NumericsOptions } from './numerics.js';
import type { Needs } from './system.js';

export type TrainerThread = Thread<Trainer, TrainerOptions>;
export type NumericsThread = Thread<Numerics, NumericsOptions>;
export type TwinThread = Thread<TwinTrainer, TwinTrainerOptions>;

export class Workers {
  constructor(private readonly system: Needs<'config' | 'bench' | 'calibration' | 'loop'>) {}

  /** A stored agent may have another `history` than the settings have now. */
  startTrainer(history = this.system.config.policy.history): TrainerThread {
    const [{ config, bench, calibration }, { telemetry, flat }] = [this.system, this.system.loop];
    const { seed, policy, objective, training } = config;
    const engine = withFreeCores(training.engine, policy.filters * flat.length, config);
    const settings = { seed, policy: { ...policy, history }, objective, training: { ...training, engine } };
    return new Thread('trainer', { bench, telemetry: telemetry.shared, calibration: calibration!, flat, ...settings });
  }

  /** A cancelled procedure must not wait for threads that a busy host may not run for minutes. */
  abandonOn(signal: AbortSignal, threads: (TrainerThread | NumericsThread | TwinThread | undefined)[]): Disposable {
    return addAbortListener(signal, () => threads.forEach((thread) => thread?.abandon(signal.reason as Error)));
  }

  /** With `frames`, it can make turbulence and noise in stretches of that length. */
  startNumerics(frames?: number, seed = this.system.config.seed): NumericsThread {
    const { bench, calibration, config } = this.system;
    const modes = frames && { basis: calibration!.basis, geometry: measuredGeometry(calibration!.bundle, bench) };
    const episodes = modes ? { frames, outerScaleM: config.bootstrap.outerScaleM, ...modes } : undefined;
    return new Thread('numerics', { bench, seed, firstStage: config.firstStage, episodes });
  }

  /** Undefined if the calibration has no twin, or the settings forbid it. */
  startTwin(of: Needs<'bench' | 'calibration'> = this.system, seed = this.system.config.seed): TwinThread | undefined {
    const [{ bench, calibration }, { twin: settings, firstStage, objective }] = [of, this.system.config];
    const bundle = calibration?.bundle;
    if (!bundle || !hasTwin(bundle) || settings.use === 'never') return undefined;
    const options = { bench, telemetry: this.system.loop.telemetry.shared, firstStage, objective, settings, seed };
    return new Thread('twin', { ...options, calibration: { ...calibration, bundle } });
  }
}
