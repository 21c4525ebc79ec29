// Runs the loop's dither while something needs it: a sensor offset, for the optical gain, or learning, for flexure.
import { measuredDelay } from '../calibration/index.js';
import { clamp, mean, mixRows, norm } from '../compute/index.js';
import { DitherResponse, SwayResponse } from '../diagnostics/index.js';
import { commandOf, type Point } from '../optics/index.js';
import type { Adjustment } from '../rtc/index.js';
import type { Needs } from './system.js';

// Of the residual's rms: over all modes alike, and more on an offset's own.
const EVEN_SHARE = 0.1;
const OFFSET_SHARE = 0.15;
const SWAY_SHARE = 0.2;
// Outside these the loop is not in lock, and what was measured means nothing.
const SOUND_GAINS = [0.1, 1.5];
const LEAST_FLEXURE_PITCHES = 0.03;
const FLEXURE_SIGMAS = 4;

export class Dithering {
  /** By mode, the wavefront that the loop is to hold. */
  offset: Float32Array | undefined;
  /** What the sensor reads of it, which the loop adds to each observation. */
  setpoint: Adjustment['setpoint'];
  private followsFlexure = false;
  private isMeasuring = false;
  private response: DitherResponse | undefined;
  private sway: SwayResponse | undefined;
  private gains: Float32Array | undefined;
  /** Those, as the sway has trimmed them. They mean something only on the offset's own modes. */
  private holdingGains: Float32Array | undefined;

  constructor(private readonly system: Needs<'loop' | 'bench' | 'calibration'>) {}

  /** The mean over the modes, while it is being measured. */
  get opticalGain(): number | null {
    return this.response && this.isMeasuring && this.gains ? mean([...this.gains]) : null;
  }

  /** Returns the first frame that it applies to. */
  async hold(offset: Float32Array | undefined): Promise<number> {
    this.offset = offset?.some((value) => value !== 0) ? offset : undefined;
    if (!this.response) this.gains = this.holdingGains = undefined;
    await this.begin();
    return this.applyOffset();
  }

  async followFlexure(isWanted: boolean): Promise<void> {
    if (isWanted === this.followsFlexure) return;
    this.followsFlexure = isWanted;
    await this.begin();
  }

  /** Takes in the frames since the last call, and keeps an offset at the optical gain that they show. */
  async review(): Promise<void> {
    this.response?.catchUp();
    const gains = this.response?.opticalGains();
    this.isMeasuring = gains !== undefined;
    if (!gains) return;
    this.gains = gains.map((gain) => clamp(gain, SOUND_GAINS[0], SOUND_GAINS[1]));
    this.holdingGains = this.sway?.trim(this.gains) ?? this.gains;
    if (this.offset) await this.applyOffset();
  }

  /** How far the mirror has moved from where the live reconstructor has it, if that is beyond doubt. */
  flexure(): Point | undefined {
    const found = this.response?.misregistration();
    const isSound = found && this.opticalGain! > 2 * SOUND_GAINS[0];
    return isSound && Math.hypot(...found.pitches) > Math.max(LEAST_FLEXURE_PITCHES, FLEXURE_SIGMAS * found.error)
      ? found.pitches
      : undefined;
  }

  /** The reconstructor has been moved. */
  restart(): void {
    this.response?.restart();
  }

  private async begin(): Promise<void> {
    const [{ loop, bench, calibration }, { offset }] = [this.system, this];
    this.response = this.sway = undefined;
    if (!calibration || !(offset || this.followsFlexure)) {
      await loop.adjust({ dither: null });
      return;
    }
    const { basis, bundle } = calibration;
    const size = offset ? norm(offset) : 1;
    const weights = Float32Array.from({ length: basis.count }, (_, mode) =>
      Math.hypot(EVEN_SHARE / Math.sqrt(basis.count), (OFFSET_SHARE * (offset?.[mode] ?? 0)) / size),
    );
    const delay = Math.max(1, measuredDelay(bundle, bench));
    const response = (this.response = new DitherResponse(loop.telemetry, basis, bundle.driven, delay, weights));
    const share = norm(weights);
    const swayByMode = offset && mixRows([offset], [(Math.SQRT2 * SWAY_SHARE) / (share * size)]);
    const sway = swayByMode && commandOf(basis, swayByMode);
    this.sway = offset && new SwayResponse(loop.telemetry, basis, offset);
    await loop.adjust({ dither: { shapes: response.shapes, share, sway } });
    response.restart();
  }

  /** The sensor reads an offset times the optical gain, so that is what the loop must be content with. */
  private applyOffset(): Promise<number> {
    const [{ loop, calibration }, offset, gains] = [this.system, this.offset, this.holdingGains];
    const [basis, none] = [calibration?.basis, new Float32Array(loop.flat.length)];
    // The loop glides all of its cells there, also those of modes that only a later calibration has.
    const coefficients = offset && none.map((_, mode) => (offset.at(mode) ?? 0) * (gains?.at(mode) ?? 1));
    this.setpoint = coefficients
      ? {
          observation: commandOf(basis!, coefficients.subarray(0, basis!.count)),
          coefficients,
          shape: commandOf(basis!, offset!),
        }
      : { observation: none, coefficients: none, shape: none };
    return loop.adjust({ setpoint: this.setpoint });
  }
}
