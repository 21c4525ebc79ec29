// Stands between the loop and a bench that can fail. Nothing reaches the mirror until it is armed.
import { type Bench, block, type DeformableMirror, type Frame } from '../../hal/index.js';

export interface BenchState {
  armed: boolean;
  /** What is wrong with the camera now, or why the mirror was let go. */
  problem: string | null;
}

export class Interlock implements DeformableMirror {
  cameraProblem: string | undefined;
  private mirrorProblem: string | undefined;
  private fault: string | undefined;

  constructor(
    private readonly bench: Bench,
    public isArmed: boolean,
    private readonly onChange: (state: BenchState) => void,
  ) {}

  next(timeoutMs: number): Frame | undefined {
    try {
      const frame = this.bench.camera.next(timeoutMs);
      if (frame) this.setCameraProblem(undefined);
      return frame;
    } catch (error) {
      this.fault = (error as Error).message;
      this.setCameraProblem(this.fault);
      block(timeoutMs);
      return undefined;
    }
  }

  write(command: Float32Array, frame: number): void {
    if (!this.isArmed) return;
    try {
      this.bench.mirror.write(command, frame);
    } catch (error) {
      this.fault = this.mirrorProblem = (error as Error).message;
      this.disarm();
    }
  }

  /** A failure since the last call. */
  takeFault(): string | undefined {
    const { fault } = this;
    this.fault = undefined;
    return fault;
  }

  /** Returns the shape that the mirror has, if that is known. */
  arm(): Float32Array | undefined {
    try {
      const shape = this.bench.mirror.acquire?.();
      [this.isArmed, this.mirrorProblem] = [true, undefined];
      this.report();
      return shape;
    } catch (error) {
      this.disarm();
      throw error;
    }
  }

  disarm(): void {
    this.isArmed = false;
    try {
      this.bench.mirror.release?.();
    } catch (error) {
      this.mirrorProblem ??= (error as Error).message;
    }
    this.report();
  }

  close(): void {
    if (this.isArmed) this.disarm();
    this.bench.camera.close?.();
  }

  /** It lasts until the next frame. */
  setCameraProblem(problem: string | undefined): void {
    if (problem === this.cameraProblem) return;
    this.cameraProblem = problem;
    this.report();
  }

  private report(): void {
    this.onChange({ armed: this.isArmed, problem: this.cameraProblem ?? this.mirrorProblem ?? null });
  }
}
