// Tells a camera that sends one frame over and over from one that has no noise and nothing new to show.
import { dot, Random } from '../../compute/index.js';
import type { BenchDescription } from '../../hal/index.js';

// A noise-free camera repeats itself once the loop has converged, but not after the mirror has moved this far.
const VISIBLE_MOVE_NM = 20;
// A camera that has not repeated itself for so long has noise.
const NOISY_FRAMES = 64;
// Without noise, pokes may rightly show nothing: on dead actuators, or within a delay that is not yet measured.
const UNSEEN_SHARE = 0.5;
const LONGEST_DELAY_FRAMES = 32;

export class FrozenCamera {
  /** Unequal, so that a push and a pull, or two pokes, do not sum to the same. */
  private readonly weights: Float32Array;
  private readonly firstCommand: Float32Array;
  private readonly moved = new Set<number>();
  private checksum = NaN;
  private variedFrames = 0;
  private wasNoisy = false;
  private unseenFrames = 0;

  constructor(private readonly bench: BenchDescription) {
    this.weights = new Random(1).normals(bench.camera.shape[0] * bench.camera.shape[1]);
    this.firstCommand = new Float32Array(bench.mirror.geometry.actuatorMap.length);
  }

  forget(): void {
    this.checksum = NaN;
  }

  /** For how many frames a move of the mirror should have shown, and has not. */
  framesBehind(pixels: Float32Array, command: Float32Array, isPoked: boolean): number {
    const { bench, moved, firstCommand } = this;
    const checksum = dot(pixels, this.weights);
    if (checksum !== this.checksum) {
      this.checksum = checksum;
      this.wasNoisy = ++this.variedFrames > NOISY_FRAMES;
      firstCommand.set(command);
      if (moved.size > 0) moved.clear();
      return (this.unseenFrames = 0);
    }
    this.variedFrames = 0;
    for (let cell = 0; cell < command.length; cell++)
      if (Math.abs(command[cell] - firstCommand[cell]) * bench.mirror.unitNm > VISIBLE_MOVE_NM) moved.add(cell);
    const isInDoubt = isPoked && !this.wasNoisy;
    if (moved.size <= (isInDoubt ? UNSEEN_SHARE * bench.mirror.actuators.length : 0)) return 0;
    return ++this.unseenFrames - (isInDoubt ? LONGEST_DELAY_FRAMES : bench.delayFrames);
  }
}
