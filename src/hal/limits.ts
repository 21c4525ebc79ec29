// What a mirror's owner may limit beside each actuator's stroke. Each limit allows a convex set of shapes,
// so a straight line between two allowed shapes is allowed all along.
import type { MirrorDescription } from './bench.js';

// Of the stroke. Staying this far inside a limit leaves room for rounding to float32.
const ROUNDING = 1e-6;

export const fullStroke = ({ strokeMin, strokeMax }: Pick<MirrorDescription, 'strokeMin' | 'strokeMax'>): number =>
  strokeMax - strokeMin;

export function totalStroke(shape: Float32Array): number {
  let total = 0;
  for (let cell = 0; cell < shape.length; cell++) total += Math.abs(shape[cell]);
  return total;
}

export function largestChange(from: Float32Array, to: Float32Array): number {
  let largest = 0;
  for (let cell = 0; cell < to.length; cell++) largest = Math.max(largest, Math.abs(to[cell] - from[cell]));
  return largest;
}

export class MirrorLimits {
  /** Each actuator's cell, followed by that of its neighbour to the right or below. */
  private readonly pairs: Int32Array;
  private readonly neighbourStep: number;
  private readonly frameStep: number;
  private readonly total: number;
  private readonly below: Float64Array;
  private readonly above: Float64Array;

  constructor(mirror: MirrorDescription) {
    const { actuatorMap: map, actuatorsAcross: across } = mirror.geometry;
    const { maxNeighbourStep = Infinity, maxFrameStep = Infinity, maxTotalStroke = Infinity } = mirror;
    const neighbours = (cell: number): number[] => [(cell + 1) % across === 0 ? -1 : cell + 1, cell + across];
    this.pairs = Int32Array.from(
      [...map.keys()].flatMap((cell) =>
        neighbours(cell).flatMap((next) => (map[cell] && map[next] ? [cell, next] : [])),
      ),
    );
    this.neighbourStep = maxNeighbourStep - ROUNDING * fullStroke(mirror);
    this.frameStep = maxFrameStep - 4 * ROUNDING * fullStroke(mirror);
    this.total = maxTotalStroke * (1 - ROUNDING);
    [this.below, this.above] = [new Float64Array(map.length), new Float64Array(map.length)];
  }

  get areStated(): boolean {
    return Math.min(this.neighbourStep, this.frameStep, this.total) < Infinity;
  }

  steepestStep(shape: Float32Array): number {
    const { pairs } = this;
    let steepest = 0;
    for (let pair = 0; pair < pairs.length; pair += 2)
      steepest = Math.max(steepest, Math.abs(shape[pairs[pair]] - shape[pairs[pair + 1]]));
    return steepest;
  }

  /** Whether `confine` would leave it as it is. */
  allows(shape: Float32Array): boolean {
    return this.steepestStep(shape) <= this.neighbourStep && totalStroke(shape) <= this.total;
  }

  /** Frames in which the mirror may move an actuator so far. */
  framesFor(change: number): number {
    return Math.max(1, Math.ceil(change / this.frameStep));
  }

  /** Brings a shape within the limits on neighbours and on the total, in place. No value leaves the stroke. */
  confine(shape: Float32Array): void {
    if (this.neighbourStep < Infinity && this.steepestStep(shape) > this.neighbourStep) this.easeSteps(shape);
    const share = this.total < Infinity ? this.total / totalStroke(shape) : 1;
    if (share < 1) for (let cell = 0; cell < shape.length; cell++) shape[cell] *= share;
  }

  /** Moves `shape` back along its line to `last`, until it is one frame's step away. Says whether it had to. */
  slow(shape: Float32Array, last: Float32Array): boolean {
    const share = this.frameStep < Infinity ? this.frameStep / largestChange(last, shape) : 1;
    if (share >= 1) return false;
    for (let cell = 0; cell < shape.length; cell++) shape[cell] = last[cell] + share * (shape[cell] - last[cell]);
    this.confine(shape);
    return true;
  }

  /** The mean of the nearest allowed shapes under and over it, which leaves it as it is away from a steep step. */
  private easeSteps(shape: Float32Array): void {
    const { pairs, below, above, neighbourStep } = this;
    below.set(shape);
    for (let cell = 0; cell < shape.length; cell++) above[cell] = -shape[cell];
    for (const bound of [below, above]) {
      // Sweeps go forth and back, so that a step is felt across the mirror in a few of them.
      for (let isSettled = false, isForth = true; !isSettled; isForth = !isForth) {
        isSettled = true;
        for (let index = 0; index < pairs.length; index += 2) {
          const pair = isForth ? index : pairs.length - 2 - index;
          const isFalling = bound[pairs[pair]] > bound[pairs[pair + 1]];
          const high = pairs[isFalling ? pair : pair + 1];
          const most = bound[pairs[isFalling ? pair + 1 : pair]] + neighbourStep;
          if (bound[high] <= most) continue;
          bound[high] = most;
          isSettled = false;
        }
      }
    }
    for (let cell = 0; cell < shape.length; cell++) shape[cell] = (below[cell] - above[cell]) / 2;
  }
}
