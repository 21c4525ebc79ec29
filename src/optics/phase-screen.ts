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
  /** A row for each point, up to the last noise that its group of four draws on. V8 reads plain arrays fastest. */
  weights: number[][];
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
  const weights = Array.from({ length: size }, (_, x) =>
    regression.getRow(x).concat(innovation.getRow(x).slice(0, x - (x % 4) + 4)),
  );
  return {
    size,
    // The slope across the screen, the slowest thing that an aperture sees, relaxes within a few screen widths.
    settlingLines: Math.ceil(Math.min(2 * (outerScaleM / pixelM), 16 * size)) + size,
    behind: Int32Array.from(known, ([behind]) => behind),
    along: Int32Array.from(known, ([, along]) => along),
    weights,
  };
}

/** Four points at a time, because one sum would wait on each addition, and read each operand four times. */
function drawLine(weights: number[][], operands: Float64Array, line: Float64Array): void {
  const last = weights.length - 1;
  for (let x = 0; x <= last; x += 4) {
    const p = weights[x];
    const q = weights[Math.min(last, x + 1)];
    const r = weights[Math.min(last, x + 2)];
    const s = weights[Math.min(last, x + 3)];
    // Destructuring would box them.
    let a = 0;
    let b = 0;
    let c = 0;
    let d = 0;
    for (let i = 0; i < p.length; i++) {
      const operand = operands[i];
      a += p[i] * operand;
      b += q[i] * operand;
      c += r[i] * operand;
      d += s[i] * operand;
    }
    line[x] = a;
    line[x + 1] = b;
    line[x + 2] = c;
    line[x + 3] = d;
  }
}

export class PhaseScreen {
  /** The layer's pixel at the low corner of the stored square, as [y, x]. */
  private readonly corner = [0, 0];
  private readonly operands: Float64Array;
  private readonly line: Float64Array;

  /** `values` holds radians for r0 = 1 m. They are [x][y], from the corner on. */
  constructor(
    private readonly rule: ExtrusionRule,
    private readonly values: Float32Array,
    private readonly random: Random,
  ) {
    this.operands = new Float64Array(rule.behind.length + rule.size);
    this.line = new Float64Array(4 * Math.ceil(rule.size / 4));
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
    const { values, operands, line } = this;
    const [lineStride, pointStride] = axis === 0 ? [1, size] : [size, 1];
    const edge = direction > 0 ? size - 1 : 0;

    for (let i = 0; i < behind.length; i++)
      operands[i] = values[(edge - direction * (behind[i] - 1)) * lineStride + along[i] * pointStride];
    for (let i = behind.length; i < operands.length; i++) operands[i] = this.random.normal();
    drawLine(weights, operands, line);
    // Along either axis, all that slides out lands on the edge or beyond the array.
    if (direction > 0) values.copyWithin(0, lineStride);
    else values.copyWithin(lineStride, 0);
    for (let x = 0; x < size; x++) values[edge * lineStride + x * pointStride] = line[x];
    this.corner[axis] += direction;
  }
}
