import type { MirrorDescription } from '../hal/index.js';

// Long enough for wind to average out much of the turbulence, short enough to catch a cliff within a few tens of frames.
const SHAPE_FRAMES = 32;
// Gaussian turbulence seldom has a step of this many standard deviations. A quarter of its steps are under 0.319.
const CLIFF_SIGMAS = 4;
const GAUSSIAN_QUARTILE = 0.319;

/**
 * Steps between neighbouring actuators in the mirror's recent mean shape. A false lock holds a cliff
 * of several waves in one place, which turbulence does not.
 */
export class MirrorSteps {
  private readonly mean: Float32Array;
  private readonly surface: Float32Array;
  /** Cells whose boundary with a neighbour lies in the pupil, each followed by that neighbour. */
  private readonly pairs: number[] = [];

  constructor(private readonly mirror: MirrorDescription) {
    const { actuatorsAcross: across, obstruction, pupil } = mirror.geometry;
    const { centre, size } = pupil ?? { centre: [0, 0], size: 1 };
    const radius = (across - 1) / 2;
    this.mean = new Float32Array(across ** 2);
    this.surface = new Float32Array(across ** 2);
    for (let cell = 0; cell < across ** 2; cell++) {
      const [y, x] = [Math.floor(cell / across) - radius, (cell % across) - radius];
      const isLit = (down: number, right: number): boolean => {
        const distance = Math.hypot(y + down - centre[0], x + right - centre[1]) / size;
        const isOnGrid = Math.max(y + down, x + right) < radius + 0.5;
        return isOnGrid && distance <= radius && distance > obstruction * radius;
      };
      if (isLit(0.5, 0)) this.pairs.push(cell, cell + across);
      if (isLit(0, 0.5)) this.pairs.push(cell, cell + 1);
    }
  }

  clear(): void {
    this.mean.fill(0);
  }

  add(command: Float32Array): void {
    const { mean } = this;
    for (let cell = 0; cell < mean.length; cell++) mean[cell] += (command[cell] - mean[cell]) / SHAPE_FRAMES;
  }

  /** The steepest step, if it is over `leastNm` and stands out from the rest. */
  cliffNm(leastNm: number): number | undefined {
    this.spreadToNeighbours();
    let steepest = 0;
    for (let pair = 0; pair < this.pairs.length; pair += 2) steepest = Math.max(steepest, this.stepNm(pair));
    if (steepest <= leastNm) return undefined;
    // The turbulence is judged by its gentlest quarter of steps, because cliffs in many places would raise an rms.
    const gentle = (GAUSSIAN_QUARTILE * steepest) / CLIFF_SIGMAS;
    let gentlePairs = 0;
    for (let pair = 0; pair < this.pairs.length; pair += 2) gentlePairs += Number(this.stepNm(pair) < gentle);
    return gentlePairs > this.pairs.length / 2 / 4 ? steepest : undefined;
  }

  private stepNm(pair: number): number {
    return Math.abs(this.surface[this.pairs[pair]] - this.surface[this.pairs[pair + 1]]) * this.mirror.unitNm;
  }

  /** Commands overshoot at the rim where the surface does not, so it is the surface that is judged. */
  private spreadToNeighbours(): void {
    const { actuatorsAcross: across, coupling } = this.mirror.geometry;
    const { mean, surface } = this;
    const along = (cell: number, x: number): number =>
      cell < 0 || cell >= mean.length
        ? 0
        : mean[cell] + coupling * ((x > 0 ? mean[cell - 1] : 0) + (x < across - 1 ? mean[cell + 1] : 0));
    for (let cell = 0; cell < mean.length; cell++) {
      const x = cell % across;
      surface[cell] = along(cell, x) + coupling * (along(cell - across, x) + along(cell + across, x));
    }
  }
}
