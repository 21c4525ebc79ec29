// An endless turbulent layer. Each new line is drawn from its distribution given the lines before it
// (Assémat, Wilson and Gendron 2006), so the screen never repeats. Stored values are never resampled.
import { cholesky, matrixOf, type Random, solveSymmetric, timesTransposed } from '../compute/index.js';
import { gridCovariance } from './von-karman.js';

/** How to draw a line: `line = weights · [known points, white noise]`. One rule serves all four directions. */
export interface ExtrusionRule {
  size: number;
  /** Lines that must be drawn before a screen forgets that it started flat. */
  settlingLines: number;
  /** For each known point, lines behind the new one and position along it. */
  behind: Int32Array;
  along: Int32Array;
  weights: Float64Array;
}

/** Two whole lines, then ever fewer points at doubling distances, which carry the large scales. */
function stencil(size: number): [behind: number, along: number][] {
  const distances = [1, 2];
  for (let distance = 4; distance < size; distance *= 2) distances.push(distance);
  return [...distances, size].flatMap((distance) => {
    const count = distance <= 2 ? size : Math.max(3, Math.ceil((2 * size) / distance));
    return Array.from({ length: count }, (_, point): [number, number] => [
      distance,
      Math.round((point * (size - 1)) / (count - 1)),
    ]);
  });
}

export function extrusionRule(size: number, pixelM: number, outerScaleM: number): ExtrusionRule {
  const covariance = gridCovariance(pixelM, outerScaleM);
  const known = stencil(size);
  const amongKnown = matrixOf(known.length, known.length, (i, j) =>
    covariance(known[i][0] - known[j][0], known[i][1] - known[j][1]),
  );
  const withKnown = matrixOf(size, known.length, (x, i) => covariance(known[i][0], known[i][1] - x));
  const regression = solveSymmetric(amongKnown, withKnown);
  const unexplained = matrixOf(size, size, (i, j) => covariance(0, i - j)).sub(timesTransposed(regression, withKnown));
  const innovation = cholesky(unexplained);
  const weights = matrixOf(size, known.length + size, (x, i) =>
    i < known.length ? regression.get(x, i) : innovation.get(x, i - known.length),
  );
  return {
    size,
    // The slope across the screen, the slowest thing that an aperture sees, relaxes within a few screen widths.
    settlingLines: Math.ceil(Math.min(2 * (outerScaleM / pixelM), 16 * size)) + size,
    behind: Int32Array.from(known, ([behind]) => behind),
    along: Int32Array.from(known, ([, along]) => along),
    weights: Float64Array.from(weights.to1DArray()),
  };
}

export const wrap = (index: number, size: number): number => ((index % size) + size) % size;

/** Two sums, because one would wait on each addition. */
function dot(rows: Float64Array, start: number, vector: Float64Array, length: number): number {
  let even = length % 2 ? rows[start + length - 1] * vector[length - 1] : 0;
  let odd = 0;
  for (let i = 1; i < length; i += 2) {
    even += rows[start + i - 1] * vector[i - 1];
    odd += rows[start + i] * vector[i];
  }
  return even + odd;
}

export class PhaseScreen {
  /** The layer's pixel at the low corner of the stored square, as [y, x]. */
  private readonly corner = [0, 0];
  private readonly operands: Float64Array;

  /** `values` holds radians for r0 = 1 m. It is a torus: the layer's pixel (y, x) lies at (y mod size, x mod size). */
  constructor(
    private readonly rule: ExtrusionRule,
    private readonly values: Float32Array,
    private readonly random: Random,
  ) {
    this.operands = new Float64Array(rule.behind.length + rule.size);
    values.fill(0);
    this.corner[0] = -rule.settlingLines;
    this.moveTo(0, 0);
  }

  moveTo(y: number, x: number): void {
    while (this.corner[0] !== y || this.corner[1] !== x) {
      if (this.corner[0] !== y) this.extrude(0, Math.sign(y - this.corner[0]));
      if (this.corner[1] !== x) this.extrude(1, Math.sign(x - this.corner[1]));
    }
  }

  private extrude(axis: 0 | 1, direction: number): void {
    const { size, behind, along, weights } = this.rule;
    const { values, operands } = this;
    const [lineStride, pointStride] = axis === 0 ? [size, 1] : [1, size];
    const line = wrap(this.corner[axis] + (direction > 0 ? size : -1), size);
    const first = wrap(this.corner[1 - axis], size);

    for (let i = 0; i < behind.length; i++) {
      const source = (line - direction * behind[i] + size) % size;
      operands[i] = values[source * lineStride + ((first + along[i]) % size) * pointStride];
    }
    for (let i = behind.length; i < operands.length; i++) operands[i] = this.random.normal();
    for (let x = 0; x < size; x++) {
      // The noise weights are lower-triangular.
      const drawn = dot(weights, x * operands.length, operands, behind.length + x + 1);
      values[line * lineStride + ((first + x) % size) * pointStride] = drawn;
    }
    this.corner[axis] += direction;
  }
}
