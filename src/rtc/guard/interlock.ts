// Stands between the loop and a bench that can fail. Nothing reaches the mirror until it is armed.
import { type Bench, block, type Frame, LostMirror, nowUs } from '../../hal/index.js';
import type { Custody, Task } from './custody.js';
import type { Outlet } from './guarded-mirror.js';

// A mirror that has taken nothing for so long is let go.
const REFUSING_US = 1_000_000;

export interface BenchState {
  armed: boolean;
  /** What is wrong with the camera now, or else `mirrorProblem`. */
  problem: string | null;
  /** Why the mirror was let go before it was flat. */
  mirrorProblem: string | null;
  /** It is still ours, and an opening tries it again. */
  owesFlat: boolean;
}

export const soundBench = (armed: boolean): BenchState => ({
  armed,
  problem: null,
  mirrorProblem: null,
  owesFlat: false,
});

export interface Fault {
  reason: string;
  /** The mirror would not take a command, and may take another. */
  isRefusal: boolean;
}

// A backend may throw anything.
const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export class Interlock implements Outlet {
  cameraProblem: string | undefined;
  isArmed: boolean;
  owesFlat: boolean;
  private mirrorProblem: string | undefined;
  private fault: Fault | undefined;
  private refusingSinceUs: number | undefined;
  private lastRefusal = '';

  constructor(
    private readonly bench: Bench,
    { armed, mirrorProblem, owesFlat }: BenchState,
    private readonly custody: Custody,
    private readonly onChange: (state: BenchState) => void,
  ) {
    [this.isArmed, this.mirrorProblem, this.owesFlat] = [armed, mirrorProblem ?? undefined, owesFlat];
    custody.begin('own work');
  }

  next(timeoutMs: number): Frame | undefined {
    try {
      const frame = this.call('camera.next', () => this.bench.camera.next(timeoutMs));
      if (frame) this.setCameraProblem(undefined);
      return frame;
    } catch (error) {
      this.fault ??= { reason: messageOf(error), isRefusal: false };
      this.setCameraProblem(messageOf(error));
      block(timeoutMs);
      return undefined;
    }
  }

  write(command: Float32Array, frame: number): boolean {
    if (!this.isArmed || !this.custody.isHeld) return true;
    try {
      this.call('mirror.write', () => this.bench.mirror.write(command, frame));
      this.custody.record(command);
      this.refusingSinceUs = undefined;
      return true;
    } catch (error) {
      const isRefusal = !(error instanceof Error && error.name === LostMirror.name);
      this.fault = { reason: (this.lastRefusal = messageOf(error)), isRefusal };
      if (!isRefusal) this.custody.record(undefined);
      if (!isRefusal || nowUs() - (this.refusingSinceUs ??= nowUs()) > REFUSING_US)
        this.letGo(messageOf(error), isRefusal);
      return false;
    }
  }

  /** What a fault has left on the mirror, while the loop goes on without it. */
  get stuckShape(): Float32Array | undefined {
    return this.owesFlat ? this.custody.likeliestShape : undefined;
  }

  giveUp(): void {
    if (this.isArmed) this.letGo(this.lastRefusal, true);
  }

  /** For a loop that may go a while without asking for a frame. */
  showLife(): void {
    this.custody.begin('own work');
  }

  /** A failure since the last call. */
  takeFault(): Fault | undefined {
    const { fault } = this;
    this.fault = undefined;
    return fault;
  }

  /** Returns the shape that the mirror has, as far as that is known. */
  arm(): Float32Array {
    try {
      const shape = this.call('mirror.acquire', () => this.bench.mirror.acquire?.());
      [this.isArmed, this.owesFlat, this.mirrorProblem] = [true, false, undefined];
      this.report();
      return shape ?? this.custody.likeliestShape;
    } catch (error) {
      this.letGo(this.mirrorProblem, this.owesFlat);
      throw error;
    }
  }

  /** Also gives up a flat that is owed. */
  disarm(): void {
    if (this.isArmed) return this.letGo(undefined, false);
    [this.mirrorProblem, this.owesFlat] = [undefined, false];
    this.report();
  }

  /** Also without custody, since a device that allows one connection at a time needs this one gone. */
  close(): void {
    if (this.isArmed && !this.custody.isHeld) this.bench.mirror.release?.();
    else if (this.isArmed) this.disarm();
    this.bench.camera.close?.();
  }

  /** It lasts until the next frame. */
  setCameraProblem(problem: string | undefined): void {
    if (problem === this.cameraProblem) return;
    this.cameraProblem = problem;
    this.report();
  }

  private letGo(problem: string | undefined, owesFlat: boolean): void {
    [this.isArmed, this.mirrorProblem, this.owesFlat, this.refusingSinceUs] = [false, problem, owesFlat, undefined];
    try {
      this.call('mirror.release', () => this.bench.mirror.release?.());
    } catch (error) {
      this.mirrorProblem ??= messageOf(error);
    }
    this.report();
  }

  /** So that the main thread can tell a backend that hangs, and where. */
  private call<Result>(task: Task, backend: () => Result): Result | undefined {
    if (!this.custody.isHeld) return undefined;
    this.custody.begin(task);
    try {
      return backend();
    } finally {
      this.custody.begin('own work');
    }
  }

  private report(): void {
    const { isArmed: armed, cameraProblem, mirrorProblem = null, owesFlat } = this;
    this.onChange({ armed, problem: cameraProblem ?? mirrorProblem, mirrorProblem, owesFlat });
  }
}
