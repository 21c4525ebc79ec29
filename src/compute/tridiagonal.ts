// Eigenvectors of a symmetric tridiagonal matrix, by divide and conquer (Cuppen 1981; Gu and Eisenstat 1995).
// It is two such matrices and a term of rank one, so most of the work is one product at each merger.
import { Dense, normalise, product } from './dense.js';
import type { Tridiagonal } from './householder.js';

// Bisection alone would need no more.
const MOST_STEPS = 200;

export interface Eigenpair {
  value: number;
  vector: Float64Array;
}

/** An eigenpair of one half, and its part in the term of rank one. */
type Pole = Eigenpair & { weight: number };

const byValue = (a: Eigenpair, b: Eigenpair): number => a.value - b.value;

/**
 * Root `index` of 1 + Σ powers / (poles - λ), which lies just above that pole. `gaps` receives poles - λ, reckoned from
 * the nearer pole: the vectors are orthogonal only if these keep all their digits.
 */
function secularRoot(poles: Float64Array, powers: Float64Array, index: number, gaps: Float64Array): number {
  const isLast = index === poles.length - 1;
  const width = isLast ? 2 * powers.reduce((sum, power) => sum + power) : poles[index + 1] - poles[index];
  let [origin, low, high, shift] = [poles[index], 0, width, width / 2];
  for (let step = 0; step < MOST_STEPS; step++) {
    let [below, above, slopeBelow, slopeAbove] = [0, 0, 0, 0];
    for (let k = 0; k < poles.length; k++) {
      const inverse = 1 / (gaps[k] = poles[k] - origin - shift);
      const term = powers[k] * inverse;
      if (k <= index) {
        below += term;
        slopeBelow += term * inverse;
      } else {
        above += term;
        slopeAbove += term * inverse;
      }
    }
    const value = 1 + below + above;
    if (!(Math.abs(value) > 4 * Number.EPSILON * (1 + above - below))) break;
    if (step === 0 && value < 0 && !isLast) [origin, low, high, shift] = [poles[index + 1], -width, 0, -width / 2];
    if (value < 0) low = shift;
    else high = shift;

    // The root of a function with only the two poles beside it, which has this value and these slopes.
    const [left, right] = [gaps[index], isLast ? width : gaps[index + 1]];
    const a = value - left * slopeBelow - right * slopeAbove;
    const b = (left + right) * value - left * right * (slopeBelow + slopeAbove);
    const c = left * right * value;
    const root = Math.sqrt(Math.abs(b * b - 4 * a * c));
    const guess = shift + (isLast ? (left * value) / a : b > 0 ? (2 * c) / (b + root) : (b - root) / (2 * a));
    const next = guess > low && guess < high ? guess : (low + high) / 2;
    if (guess === shift || next === low || next === high) break;
    shift = next;
  }
  return origin + shift;
}

/** Parts the poles, in rising order, into those that are eigenpairs already and those that must be mixed. */
function deflate(poles: Pole[], coupling: number, tolerance: number): Record<'done' | 'mixed', Pole[]> {
  const [done, mixed]: Pole[][] = [[], []];
  for (const pole of poles) {
    if (coupling * Math.abs(pole.weight) <= tolerance) {
      done.push(pole);
      continue;
    }
    const last = mixed.at(-1);
    mixed.push(pole);
    if (!last) continue;
    const weight = Math.hypot(last.weight, pole.weight);
    const [cos, sin, gap] = [pole.weight / weight, last.weight / weight, pole.value - last.value];
    if (Math.abs(gap * cos * sin) > tolerance) continue;
    // Two that are as good as equal are turned so that one has all the weight.
    const [p, q] = [last.vector, pole.vector];
    for (let k = 0; k < p.length; k++) {
      const old = p[k];
      p[k] = cos * old - sin * q[k];
      q[k] = sin * old + cos * q[k];
    }
    last.value += gap * sin ** 2;
    pole.value -= gap * sin ** 2;
    pole.weight = weight;
    done.push(...mixed.splice(-2, 1));
  }
  return { done, mixed };
}

/** Of diag(values) + coupling · weights · weightsᵀ, in terms of the poles' own vectors. */
function mix(poles: Pole[], coupling: number): Eigenpair[] {
  if (poles.length === 0) return [];
  const values = Float64Array.from(poles, ({ value }) => value);
  const powers = Float64Array.from(poles, ({ weight }) => coupling * weight ** 2);
  const mixes = new Dense(poles.length, poles.length);
  const gaps = mixes.eachRow();
  const roots = gaps.map((row, index) => secularRoot(values, powers, index, row));
  // The weights for which these roots are exact, by Löwner's formula.
  const exact = new Float64Array(poles.length).fill(1);
  gaps.forEach((row, index) => {
    for (let k = 0; k < row.length; k++) exact[k] *= k === index ? -row[k] : row[k] / (values[k] - values[index]);
  });
  const weights = exact.map((power, k) => Math.sign(poles[k].weight) * Math.sqrt(power));
  for (const row of gaps) {
    for (let k = 0; k < row.length; k++) row[k] = weights[k] / row[k];
    normalise(row);
  }
  const vectors = product(mixes, Dense.of(poles.map(({ vector }) => vector)));
  return roots.map((value, index) => ({ value, vector: vectors.row(index) }));
}

/** Smallest first. The matrix should be scaled to about 1, so that no square overflows. */
export function tridiagonalEigen({ diagonal, beside }: Tridiagonal): Eigenpair[] {
  const size = diagonal.length;
  if (size === 1) return [{ value: diagonal[0], vector: Float64Array.of(1) }];
  const half = size >> 1;
  const [coupling, sign] = [Math.abs(beside[half]), beside[half] < 0 ? -1 : 1];
  const torn = diagonal.map((value, row) => (row === half - 1 || row === half ? value - coupling : value));
  const polesOf = (start: number, end: number): Pole[] =>
    tridiagonalEigen({ diagonal: torn.subarray(start, end), beside: beside.subarray(start, end) }).map((pair) => {
      const vector = new Float64Array(size);
      vector.set(pair.vector, start);
      return { value: pair.value, vector, weight: vector[half - 1] + sign * vector[half] };
    });
  const poles = [...polesOf(0, half), ...polesOf(half, size)].sort(byValue);
  const { done, mixed } = deflate(poles, coupling, 8 * Number.EPSILON);
  return [...done, ...mix(mixed, coupling)].sort(byValue);
}
