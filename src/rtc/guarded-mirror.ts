// The only way to the mirror: a sum of channels, then one guard, then the write.
import type { DeformableMirror, MirrorDescription } from '../hal/index.js';

/** Writes over which the mirror goes to flat, and over which turbulence fades in. */
export const RAMP_FRAMES = 10;

/** The loop must stop correcting until an operator has looked. The message is the reason. */
export class Trip extends Error {}

export class GuardedMirror {
  readonly channels: Record<'turbulence' | 'loop', Float32Array>;
  /** What was last sent. */
  readonly command: Float32Array;
  /** The last step of the loop channel as it was applied, so that what the guard cut does not wind up. */
  readonly action: Float32Array;
  /** Actuators held at a stroke limit by the last write. */
  saturated = 0;
  private readonly low: number;
  private readonly high: number;
  private rampLeft = 0;

  constructor(
    private readonly mirror: DeformableMirror,
    private readonly description: MirrorDescription,
  ) {
    const cells = description.geometry.actuatorMap.length;
    this.channels = { turbulence: new Float32Array(cells), loop: new Float32Array(cells) };
    this.command = new Float32Array(cells);
    this.action = new Float32Array(cells);
    this.low = innerFloat32(description.strokeMin);
    this.high = innerFloat32(description.strokeMax);
  }

  get isFlat(): boolean {
    return this.rampLeft === 0;
  }

  /** Eq. 3. Throws a `Trip`, and sends nothing, if any value is not finite. */
  apply(action: Float32Array, leak: number, frame: number): void {
    const { turbulence, loop } = this.channels;
    const { actuatorMap } = this.description.geometry;
    if (!allFinite(action) || !allFinite(turbulence)) throw new Trip('the command was not finite');
    this.saturated = 0;
    for (let cell = 0; cell < loop.length; cell++) {
      if (!actuatorMap[cell]) continue;
      const kept = leak * loop[cell];
      const wanted = turbulence[cell] + kept + action[cell];
      const sent = Math.min(this.high, Math.max(this.low, wanted));
      if (sent !== wanted) this.saturated++;
      this.command[cell] = sent;
      loop[cell] = sent - turbulence[cell];
      this.action[cell] = loop[cell] - kept;
    }
    this.rampLeft = RAMP_FRAMES;
    this.mirror.write(this.command, frame);
  }

  /** One step along a straight line to flat. */
  relax(frame: number): void {
    const keep = this.isFlat ? 0 : (this.rampLeft - 1) / this.rampLeft;
    this.rampLeft = Math.max(0, this.rampLeft - 1);
    const { turbulence, loop } = this.channels;
    for (let cell = 0; cell < loop.length; cell++) {
      this.action[cell] = (keep - 1) * loop[cell];
      this.command[cell] *= keep;
      turbulence[cell] = keep * (Number.isFinite(turbulence[cell]) ? turbulence[cell] : 0);
      loop[cell] = this.command[cell] - turbulence[cell];
    }
    this.saturated = 0;
    this.mirror.write(this.command, frame);
  }

  /** Takes over a mirror that another thread left in this shape. */
  resumeFrom(command: Float32Array): void {
    this.command.set(command);
    this.rampLeft = RAMP_FRAMES;
  }

  /** The action that leaves the loop channel as it is. */
  heldAction(leak: number): Float32Array {
    return this.channels.loop.map((value) => (1 - leak) * value);
  }
}

/** A float32 limit that is not outside the given one. */
function innerFloat32(limit: number): number {
  const rounded = Math.fround(limit);
  return Math.abs(rounded) <= Math.abs(limit) ? rounded : Math.fround(rounded * (1 - 2 ** -23));
}

export function allFinite(values: Float32Array): boolean {
  for (let index = 0; index < values.length; index++) if (!Number.isFinite(values[index])) return false;
  return true;
}
