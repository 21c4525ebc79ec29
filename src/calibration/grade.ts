// How well a calibration reads its bench, and what is too poor to drive a mirror. docs/calibration.md has the measurements
// behind each limit.
import { dot, meanRow, mixRows, norm } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import type { CalibrationEntry } from '../protocol/index.js';

export type Grade = NonNullable<CalibrationEntry['grade']>;

const LEAST_LINEARITY = 0.7;
// The signal includes its noise, so at this a mode is read at `LEAST_MODE_GAIN`.
const LEAST_SIGNAL_TO_NOISE = 1.2;
const LEAST_GAIN = 0.4;
export const MOST_GAIN = 1.5;
const MOST_ERROR = 0.4;
const LEAST_MODE_GAIN = 0.3;
// A file holds no infinity, which a camera without noise would give.
const BEST_SIGNAL_TO_NOISE = 9999;

export interface Linearity {
  linearity: number;
  /** The size of the noise in the response to a whole poke. */
  noise: number;
  /** How far that can have moved `linearity`, if it lies all in one mode, as a vibration does. */
  doubt: number;
}

/** From one shape's responses, per unit: to a whole poke, and twice to half of one. */
export function linearityOf(whole: Float32Array, halves: Float32Array[]): Linearity {
  const noise = norm(mixRows(halves, [1, -1])) / (2 * Math.SQRT2);
  // The halves share no noise, so their product is free of it.
  const linearity = dot(whole, meanRow(halves)) / dot(halves[0], halves[1]);
  return {
    linearity: Number.isFinite(linearity) ? linearity : 0,
    noise,
    doubt: ((2 * noise) / norm(whole)) ** 2,
  };
}

export function requireLinear({ linearity, doubt }: Linearity, pokeNm: number): void {
  // Where nothing moved, the doubt is NaN, and the step that follows says so.
  if (!(Math.max(0, Math.min(linearity, 1 / linearity)) + doubt < LEAST_LINEARITY)) return;
  throw new ValidationError(
    `pokes of ${pokeNm} nm are not linear: they give ${linearity.toFixed(2)} of the signal per nm that half the size gives; ` +
      (linearity < 1
        ? 'lower calibration.pokeNm'
        : 'change calibration.pokeNm, or check that the mirror follows small steps'),
  );
}

export const signalToNoiseOf = (size: number, noise: number): number =>
  size > 0 ? Math.min(BEST_SIGNAL_TO_NOISE, size / noise) : 0;

/**
 * From what was `read` of some mixes of modes and what was `expected`. Each mode counts by the `size` of its signal, as
 * noise does. The suspect is the mode that falls furthest short.
 */
export function compareReadings(
  read: Float32Array[],
  expected: Float32Array[],
  sizes: number[],
): { gain: number; error: number; suspect: number } {
  const total = (a: Float32Array[], b: Float32Array[], mode: number): number =>
    a.reduce((sum, row, mix) => sum + row[mode] * b[mix][mode], 0);
  const weighted = (a: Float32Array[], b: Float32Array[]): number =>
    sizes.reduce((sum, size, mode) => sum + size ** 2 * total(a, b, mode), 0);
  const power = weighted(expected, expected);
  const gain = weighted(read, expected) / power;
  const errors = read.map((row, mix) => mixRows([row, expected[mix]], [1, -gain]));
  const shortfalls = sizes.map((size, mode) => size * total(errors, expected, mode));
  return {
    gain,
    error: Math.sqrt(weighted(errors, errors) / power) / Math.max(LEAST_GAIN, Math.abs(gain)),
    suspect: shortfalls.indexOf(Math.min(...shortfalls)),
  };
}

/** One mode that was poked alone. `gain` is over that of the others, and noise can have taken `doubt` from it. */
export interface SuspectMode {
  mode: number;
  gain: number;
  doubt: number;
}

const STILL = 'keep turbulence and vibration out of the beam';

export function requireClear(signalToNoise: number): void {
  if (signalToNoise > LEAST_SIGNAL_TO_NOISE) return;
  throw new ValidationError(
    `the weakest mode's signal is only ${signalToNoise.toFixed(1)} times its noise; raise calibration.pokeNm, framesPerPoke or the brightness, lower calibration.cutOff, or ${STILL}`,
  );
}

/** For a sensor whose pixels the calibration reads. */
export function gradeProblem(
  { gain, error, offsetNm }: Grade,
  suspect: SuspectMode,
  mostOffsetNm: number,
): string | undefined {
  const again = `${STILL}, check the dark, and run the whole calibration again`;
  if (!(gain >= LEAST_GAIN && gain <= MOST_GAIN))
    return `it reads test pokes as ${gain.toPrecision(2)} times their size, so they are beyond the linear range, or the bench has changed; lower calibration.pokeNm, ${again}`;
  if (!(error <= MOST_ERROR))
    return `it misreads test pokes by ${error.toFixed(2)} of their size, so they are beyond the linear range or lost in noise, or the bench has changed; change calibration.pokeNm, ${again}`;
  if (!(offsetNm <= mostOffsetNm))
    return `it reads the flat as ${offsetNm.toFixed(0)} nm from the reference, over the ${mostOffsetNm} allowed, so the reference is wrong or the bench has drifted; ${STILL}, and run the step "reference" too`;
  return suspect.gain + suspect.doubt >= LEAST_MODE_GAIN
    ? undefined
    : `it reads mode ${suspect.mode} as ${suspect.gain.toFixed(2)} times its size, so its poke was disturbed; ${again}`;
}

/** Such a sensor has its own calibration, of any gain and over any of the modes. It must only turn none round. */
export function reconstructedProblem({ gain }: Grade, suspect: SuspectMode): string | undefined {
  if (gain > 0 && suspect.gain + suspect.doubt > -LEAST_MODE_GAIN) return undefined;
  return `the sensor reads ${gain > 0 ? `mode ${suspect.mode}` : 'the modes'} with the wrong sign; check hardware.frameScale, hardware.transpose and the sensor's own reconstructor`;
}
