// The guard's conditions that build up over frames. A method that is given a frame throws a `Trip` when its own has lasted too long.
import { dot } from '../../compute/index.js';
import type { BenchDescription } from '../../hal/index.js';
import type { LoopRecord } from '../records.js';
import type { GuardSettings } from '../settings.js';
import { Trip } from './guarded-mirror.js';

const USUAL_LIGHT_FRAMES = 1000;
const DARK_SIGMAS = 6;
// A noise-free camera repeats itself once the loop has converged, but not after the mirror has moved this far.
const VISIBLE_MOVE_NM = 20;

export class Watchdog {
  /** The rms of `light` in the dark. */
  darkNoise = 0;
  private readonly actuators: number;
  private readonly frozen: { power: number; frames: number; correction: Float32Array };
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
    this.frozen = { power: NaN, frames: 0, correction: new Float32Array(actuatorMap.length) };
  }

  restart(): void {
    this.usualLight = this.darkFrames = this.saturatedFrames = this.waitedMs = 0;
    this.frozen.power = NaN;
  }

  /**
   * Says so if the camera has been silent for too long.
   * Waits are added up and not timed, so that a process that was suspended as a whole does not blame the camera.
   */
  sawNoFrame(waitedMs: number): string | undefined {
    this.waitedMs += waitedMs;
    const { staleMs } = this.settings;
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

  checkClosedLoop({ saturated, pixels, correction }: LoopRecord): void {
    const { settings, frozen } = this;
    this.saturatedFrames = saturated > settings.saturatedShare * this.actuators ? this.saturatedFrames + 1 : 0;
    if (this.saturatedFrames >= settings.saturatedFrames) {
      throw new Trip('saturation', `${saturated} of ${this.actuators} actuators stayed at the end of their stroke`);
    }

    const power = dot(pixels, pixels);
    if (power !== frozen.power) {
      frozen.power = power;
      frozen.frames = 0;
      frozen.correction.set(correction);
    } else if (++frozen.frames === settings.frozenFrames + this.bench.delayFrames) {
      const isMoved = correction.some(
        (value, cell) => Math.abs(value - frozen.correction[cell]) * this.bench.mirror.unitNm > VISIBLE_MOVE_NM,
      );
      if (isMoved && this.darkFrames === 0)
        throw new Trip('stale', 'the camera kept sending the same frame while the mirror moved');
      frozen.power = NaN;
    }
  }
}
