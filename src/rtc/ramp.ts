const RAMP_STEPS = 50;

/** An array that an operator sets at once and that gets there along a straight line. */
export class Ramp {
  readonly values: Float32Array;
  private target: Float32Array;
  private stepsLeft = 0;

  constructor(start: Float32Array) {
    this.values = start.slice();
    this.target = start;
  }

  get isStill(): boolean {
    return this.stepsLeft === 0;
  }

  moveTo(target: Float32Array): void {
    if (this.isStill && target.every((value, index) => value === this.values[index])) return;
    this.target = target;
    this.stepsLeft = RAMP_STEPS;
  }

  step(): void {
    if (this.isStill) return;
    const { values, target } = this;
    const left = --this.stepsLeft;
    for (let index = 0; index < values.length; index++)
      values[index] = target[index] + ((values[index] - target[index]) * left) / (left + 1);
  }
}
