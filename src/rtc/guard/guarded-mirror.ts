// The only way to the mirror: a sum of channels, then one guard, then the write.
import { type MirrorDescription, MirrorLimits } from '../../hal/index.js';

/** Writes over which the loop's channels go to zero, and over which a script's turbulence fades in. */
export const RAMP_FRAMES = 10;
// A ramp whose end is refused is tried again at half the speed, down to this.
const LONGEST_RAMP_FRAMES = 640;

export const TRIP_KINDS = ['stale', 'light', 'saturation', 'non-finite', 'bench', 'thread'] as const;
export type TripKind = (typeof TRIP_KINDS)[number];

/** The loop must stop correcting until an operator has looked. The message is the reason. */
export class Trip extends Error {
  constructor(
    readonly kind: TripKind,
    reason: string,
  ) {
    super(reason);
  }
}

export interface Outlet {
  /** False if the mirror did not take it. */
  write(command: Float32Array, frame: number): boolean | void;
  /** No way to the background has been taken. */
  giveUp?(): void;
}

export class GuardedMirror {
  /** `background` is kept up by its owner; `turbulence` is a script's, or the closed loop's dither. */
  readonly channels: Record<'background' | 'turbulence' | 'loop', Float32Array>;
  /** What the mirror last took. */
  readonly command: Float32Array;
  /** The last step of the loop channel as it was applied, so that what the guard cut does not wind up. */
  readonly action: Float32Array;
  /** 1 where the loop may move an actuator. A dead one gets only the background. */
  driven: Uint8Array;
  /** Actuators held at a limit of the mirror's shape by the last write. */
  saturated = 0;
  private readonly low: number;
  private readonly high: number;
  private readonly limits: MirrorLimits | undefined;
  /** The next command: within the stroke, and then within every limit. */
  private readonly clipped: Float32Array;
  private readonly limited: Float32Array;
  private rampFrames = RAMP_FRAMES;
  private rampLeft = 0;
  private isSlowed = false;
  /** In a row. */
  private refusals = 0;

  constructor(
    private readonly outlet: Outlet,
    private readonly description: MirrorDescription,
    background: Float32Array = new Float32Array(description.geometry.actuatorMap.length),
  ) {
    const cells = background.length;
    this.channels = { background, turbulence: new Float32Array(cells), loop: new Float32Array(cells) };
    this.command = background.slice();
    [this.clipped, this.limited] = [new Float32Array(cells), new Float32Array(cells)];
    const limits = new MirrorLimits(description);
    this.limits = limits.areStated ? limits : undefined;
    this.action = new Float32Array(cells);
    this.driven = description.geometry.actuatorMap;
    this.low = innerFloat32(description.strokeMin);
    this.high = innerFloat32(description.strokeMax);
  }

  /** Only the background is left. */
  get isRelaxed(): boolean {
    return this.rampLeft === 0 && !this.isSlowed && this.refusals === 0;
  }

  /** Eq. 3. Throws a `Trip`, and sends nothing, if any value is not finite. */
  apply(action: Float32Array, leak: number, frame: number): void {
    const { background, turbulence, loop } = this.channels;
    if (!allFinite(action) || !allFinite(turbulence) || !allFinite(background))
      throw new Trip('non-finite', 'the command was not finite');
    this.saturated = 0;
    for (let cell = 0; cell < loop.length; cell++) {
      if (!this.driven[cell]) {
        // The published networks feed back what they put in cells that drive nothing.
        this.action[cell] = action[cell];
        this.clipped[cell] = this.safe(background[cell], cell);
        loop[cell] = 0;
        continue;
      }
      const kept = leak * loop[cell];
      const others = background[cell] + turbulence[cell];
      const wanted = others + kept + action[cell];
      const sent = Math.min(this.high, Math.max(this.low, wanted));
      if (sent !== wanted) this.saturated++;
      this.clipped[cell] = sent;
      loop[cell] = sent - others;
      this.action[cell] = loop[cell] - kept;
    }
    this.rampLeft = this.rampFrames = RAMP_FRAMES;
    this.send(frame);
    if (this.limits) this.feedBackLimits();
  }

  /** One step along a straight line to the background. */
  relax(frame: number): void {
    // The end of a ramp is offered several times first, for a driver that is only busy.
    if (this.refusals >= RAMP_FRAMES && this.rampLeft === 0) {
      if (this.rampFrames < LONGEST_RAMP_FRAMES) this.resumeFrom(this.command, 2 * this.rampFrames);
      else this.outlet.giveUp?.();
    }
    const keep = this.rampLeft === 0 ? 0 : (this.rampLeft - 1) / this.rampLeft;
    this.rampLeft = Math.max(0, this.rampLeft - 1);
    const { background, turbulence, loop } = this.channels;
    for (let cell = 0; cell < loop.length; cell++) {
      const before = finiteOrZero(loop[cell]);
      turbulence[cell] = this.driven[cell] * keep * finiteOrZero(turbulence[cell]);
      loop[cell] = keep * before;
      this.action[cell] = loop[cell] - before;
      this.clipped[cell] = this.safe(background[cell] + turbulence[cell] + loop[cell], cell);
    }
    this.send(frame);
    this.saturated = 0;
  }

  /** Starts the line to the background anew, from this shape of the mirror. */
  resumeFrom(shape: Float32Array, frames = RAMP_FRAMES): void {
    const { background, turbulence, loop } = this.channels;
    for (let cell = 0; cell < loop.length; cell++) {
      this.command[cell] = this.safe(shape[cell], cell);
      loop[cell] = this.command[cell] - background[cell];
    }
    turbulence.fill(0);
    this.rampLeft = this.rampFrames = frames;
  }

  /** The action that leaves the loop channel as it is. */
  heldAction(leak: number): Float32Array {
    return this.channels.loop.map((value) => (1 - leak) * value);
  }

  private send(frame: number): void {
    const { limits, clipped, limited, command } = this;
    limited.set(clipped);
    if (limits) {
      limits.confine(limited);
      let confined = 0;
      for (let cell = 0; cell < limited.length; cell++) confined += Number(limited[cell] !== clipped[cell]);
      this.saturated = Math.max(this.saturated, confined);
      this.isSlowed = limits.slow(limited, command);
    }
    this.refusals = this.outlet.write(limited, frame) === false ? this.refusals + 1 : 0;
    if (this.refusals === 0) command.set(limited);
  }

  private feedBackLimits(): void {
    const { action, clipped, limited, driven, channels } = this;
    for (let cell = 0; cell < action.length; cell++) {
      const cut = driven[cell] * (clipped[cell] - limited[cell]);
      channels.loop[cell] -= cut;
      action[cell] -= cut;
    }
  }

  private safe(value: number, cell: number): number {
    return this.description.geometry.actuatorMap[cell]
      ? Math.min(this.high, Math.max(this.low, finiteOrZero(value)))
      : 0;
  }
}

const finiteOrZero = (value: number): number => (Number.isFinite(value) ? value : 0);

/** A float32 limit that is not outside the given one. */
function innerFloat32(limit: number): number {
  const rounded = Math.fround(limit);
  return Math.abs(rounded) <= Math.abs(limit) ? rounded : Math.fround(rounded * (1 - 2 ** -23));
}

export function allFinite(values: Float32Array): boolean {
  for (let index = 0; index < values.length; index++) if (!Number.isFinite(values[index])) return false;
  return true;
}
