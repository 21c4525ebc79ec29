// The guard's conditions that build up over frames. A method that is given a frame throws a `Trip` when its own has lasted too long.
import type { BenchDescription } from '../../hal/index.js';
import type { LoopRecord } from '../records.js';
import type { GuardSettings } from '../settings.js';
import { FrozenCamera } from './frozen-camera.js';
import { Trip } from './guarded-mirror.js';

const USUAL_LIGHT_FRAMES = 1000;
const DARK_SIGMAS = 6;

export class Watchdog {
  /** The rms of `light` in the dark. */
  darkNoise = 0;
  private readonly actuators: number;
  private readonly frozen: FrozenCamera;
  private usualLight = 0;
  private darkFrames = 0;
  private saturatedFrames = 0;
  private waitedMs = 0;

  constructor(
    public settings: GuardSettings,
    private readonly bench: BenchDescription,
  ) {
    const { actuatorMap } = bench.mirror.geometry;
    this.actuators = actuatorMap.reduce((sum, present) => sum + present);
    this.frozen = new FrozenCamera(bench);
  }

  /** Saturation and a frozen camera are counted on from one script to the next. */
  restart(): void {
    this.usualLight = this.darkFrames = this.waitedMs = 0;
  }

  /**
   * Says so if the camera has been silent for too long.
   * One wait counts for at most half of that, so that a process that was suspended as a whole does not blame the camera.
   */
  sawNoFrame(waitedMs: number): string | undefined {
    const { staleMs } = this.settings;
    this.waitedMs += Math.min(waitedMs, Math.max(staleMs, 1000 / this.bench.frameRateHz) / 2);
    return this.waitedMs > staleMs + 1000 / this.bench.frameRateHz ? `no frame came for ${staleMs} ms` : undefined;
  }

  sawFrame(): void {
    this.waitedMs = 0;
  }

  /** A dark frame is all noise once it is normalised, so the mirror must not follow it. */
  isLit(light: number): boolean {
    const { leastCounts, leastLightShare, darkFrames } = this.settings;
    const least = Math.max(leastCounts, DARK_SIGMAS * this.darkNoise, leastLightShare * this.usualLight);
    if (light < least) {
      if (++this.darkFrames < darkFrames) return false;
      throw new Trip('light', `the light was lost (${light.toFixed(0)} counts, under ${least.toFixed(0)})`);
    }
    this.darkFrames = 0;
    this.usualLight += (light - this.usualLight) / (this.usualLight > 0 ? USUAL_LIGHT_FRAMES : 1);
    return true;
  }

  /** For every frame that a controller has driven, a procedure's too. */
  checkDriving({ saturated, pixels, command, light }: LoopRecord, isPoked: boolean): void {
    const { settings, actuators } = this;
    this.saturatedFrames = saturated > settings.saturatedShare * actuators ? this.saturatedFrames + 1 : 0;
    if (this.saturatedFrames >= settings.saturatedFrames)
      throw new Trip('saturation', `${saturated} of ${actuators} actuators stayed at the end of their stroke`);
    const isFrozen = this.frozen.framesBehind(pixels, command, isPoked) >= settings.frozenFrames;
    // Dark frames may well be all alike, and have a reason of their own.
    if (isFrozen && this.darkFrames === 0 && !(light < settings.leastCounts))
      throw new Trip('stale', 'the camera kept sending the same frame while the mirror moved');
  }

  /** When the loop is opened or trips. */
  forget(): void {
    this.saturatedFrames = 0;
    this.frozen.forget();
  }
}
