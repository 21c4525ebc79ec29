// The recent observations and applied actions. The loop owns it, so it outlives any one controller.
import { MAX_HISTORY } from '../learning/index.js';

export class History {
  // Each plane is stored twice, a full turn apart, so that any recent run of them is contiguous.
  private readonly observations: Float32Array;
  private readonly actions: Float32Array;
  private slot = 0;

  constructor(private readonly cells: number) {
    this.observations = new Float32Array(2 * MAX_HISTORY * cells);
    this.actions = new Float32Array(2 * MAX_HISTORY * cells);
  }

  push(observation: Float32Array, action: Float32Array): void {
    for (let copy = this.slot; copy < 2 * MAX_HISTORY; copy += MAX_HISTORY) {
      this.observations.set(observation, copy * this.cells);
      this.actions.set(action, copy * this.cells);
    }
    this.slot = (this.slot + 1) % MAX_HISTORY;
  }

  /** Stands in for frames that the loop never saw: the last observation again, and the action of a held mirror. */
  hold(frames: number, heldAction: Float32Array): void {
    const last = this.newest(1).pastObservations.slice();
    for (let frame = 0; frame < Math.min(frames, MAX_HISTORY); frame++) this.push(last, heldAction);
  }

  /** Views, oldest first. */
  newest(frames: number): { pastObservations: Float32Array; pastActions: Float32Array } {
    const end = (this.slot + MAX_HISTORY) * this.cells;
    const start = end - frames * this.cells;
    return { pastObservations: this.observations.subarray(start, end), pastActions: this.actions.subarray(start, end) };
  }
}
