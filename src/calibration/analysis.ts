// From measured frames to the parts of a calibration. A result that is null or unsound is refused with a `ValidationError`.
import {
  dot,
  dotsOfRows,
  largestEigenvalue,
  Matrix,
  meanRow,
  median,
  mixesOfRows,
  mixRows,
  norm,
  solveSymmetric,
} from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { type Geometry, illumination } from '../optics/index.js';

// A response must stand this far above the noise in it.
const LEAST_SIGNAL_TO_NOISE = 2;
const LEAST_LIKENESS = 0.7;
const SETTLED_SHARE = 0.9;
// An actuator is judged if it is lit this well, and is dead if it gives this share of the usual response.
const LEAST_ILLUMINATION = 0.4;
const DEAD_RESPONSE = 0.4;
const MOST_DEAD_SHARE = 0.2;

const minus = (a: Float32Array, b: Float32Array): Float32Array => mixRows([a, b], [1, -1]);

export function validPixelsOf(light: Float32Array, share: number): Float32Array {
  const threshold = (share * light.reduce((sum, value) => sum + value)) / light.length;
  return light.map((value) => Number(value >= threshold));
}

/** In a camera that has noise, only saturation holds the brightest pixel still. */
export function requireUnsaturated(frames: Float32Array[]): void {
  const [first] = frames;
  const brightest = first.indexOf(first.reduce((most, value) => Math.max(most, value)));
  const isStill = (pixel: number): boolean => frames.every((frame) => frame[pixel] === first[pixel]);
  const isNoiseFree = first.every((_, pixel) => isStill(pixel)) && first.some((value) => value < first[brightest]);
  if (!isStill(brightest) || isNoiseFree) return;
  throw new ValidationError(
    `the camera is saturated at ${first[brightest]}; dim the source, or raise calibration.magnitude`,
  );
}

/** The size of the noise in one of these signals, which are all of one shape. */
export function noiseIn(signals: Float32Array[]): number {
  return median(signals.slice(1).map((signal, index) => norm(minus(signal, signals[index])))) / Math.SQRT2;
}

export function requireResponse(size: number, noise: number): void {
  if (size > LEAST_SIGNAL_TO_NOISE * noise) return;
  const measured = size > 0 ? `the response is ${(size / noise).toFixed(1)} times its noise` : 'there is no response';
  throw new ValidationError(
    `the sensor does not see the mirror move (${measured}); check the mirror, keep turbulence out of the beam, or raise calibration.pokeNm, framesPerPoke or the brightness`,
  );
}

/** Each of `steps` is the signals from the frame that a step of the mirror answered, on. The steps alternate in sign. */
export function delayOf(steps: Float32Array[][]): { delayFrames: number; settleFrames: number } {
  const settled = steps.map((signals) => meanRow(signals.slice(-4)));
  const rises = steps
    .slice(1)
    .map((_, step) => mixRows([settled[step + 1], settled[step]], step % 2 ? [1, -1] : [-1, 1]));
  // Every second rise shares no frames, and so no noise, with the others.
  const independent = rises.filter((_, step) => step % 2 === 0);
  const direction = meanRow(independent);
  requireResponse(norm(direction), noiseIn(independent) / Math.sqrt(independent.length));

  const progress = steps.slice(1).map((signals, step) => {
    const [from, to] = [settled[step], settled[step + 1]].map((signal) => dot(signal, direction));
    return signals.map((signal) => (dot(signal, direction) - from) / (to - from));
  });
  // The median passes over steps that a missed frame has shifted.
  const response = progress[0].map((_, frame) => median(progress.map((curve) => curve[frame])));
  const settleFrames = response.findLastIndex((share) => share < SETTLED_SHARE) + 1;
  // The first settled frame may still lack a tenth.
  const delayFrames = response.slice(0, settleFrames + 1).reduce((sum, share) => sum + 1 - share, 0);
  return { delayFrames: Number(delayFrames.toFixed(1)), settleFrames };
}

/** An entry of Sylvester's Hadamard matrix: the sign is the parity of the bits that row and column share. */
export function hadamardSign(row: number, column: number): number {
  let sign = 1;
  for (let bits = row & column; bits > 0; bits &= bits - 1) sign = -sign;
  return sign;
}

/** From the responses to Hadamard patterns to those of single actuators, by the fast Walsh transform. */
export function undoHadamard(responses: Float32Array[]): Float32Array[] {
  const rows = responses.map((row) => row.slice());
  for (let bit = 1; bit < rows.length; bit *= 2) {
    for (const [index, sum] of rows.entries()) {
      if (index & bit) continue;
      const difference = rows[index | bit];
      for (let pixel = 0; pixel < sum.length; pixel++) {
        const first = sum[pixel];
        sum[pixel] = 0.5 * (first + difference[pixel]);
        difference[pixel] = 0.5 * (first - difference[pixel]);
      }
    }
  }
  return rows;
}

/** `responses` has one size for each of `cells`. Actuators at the rim give too little to be judged. */
export function deadCells(geometry: Geometry, cells: number[], responses: number[]): number[] {
  const lit = illumination(geometry);
  const judged = cells
    .map((cell, index) => ({ cell, gain: responses[index] / lit[cell] }))
    .filter(({ cell }) => lit[cell] > LEAST_ILLUMINATION);
  const usual = median(judged.map(({ gain }) => gain));
  const dead = judged.filter(({ gain }) => gain < DEAD_RESPONSE * usual).map(({ cell }) => cell);
  if (dead.length > MOST_DEAD_SHARE * judged.length) {
    throw new ValidationError(
      `${dead.length} of ${judged.length} actuators give no response; check the mirror and its alignment`,
    );
  }
  return dead;
}

/** The pseudo-inverse, with one row for each of the interaction matrix's. */
export function invertInteraction(
  rows: Float32Array[],
  maxCondition: number,
): { reconstructor: Float32Array; conditionNumber: number } {
  const normal = dotsOfRows(rows, rows);
  if (!(normal.trace() > 0)) throw new ValidationError('the interaction matrix is all zeros');
  const [strongest, unit] = [largestEigenvalue(normal), Matrix.eye(rows.length)];
  // So that a singular matrix, too, gets a condition number to be refused by.
  const inverse = solveSymmetric(normal.add(Matrix.mul(unit, 1e-13 * strongest)), unit);
  const conditionNumber = Math.sqrt(strongest * largestEigenvalue(inverse));
  if (!(conditionNumber <= maxCondition)) {
    throw new ValidationError(
      `the interaction matrix has condition number ${conditionNumber.toPrecision(3)}, over calibration.maxCondition ` +
        `${maxCondition}: the sensor cannot see all ${rows.length} modes; lower calibration.cutOff`,
    );
  }
  return { reconstructor: mixesOfRows(rows, inverse), conditionNumber };
}

/** A frame that is an observation already must show the opposite of what the mirror was sent, at about its size. */
export function requireOrientation(sent: Float32Array, seen: Float32Array): void {
  const across = Math.sqrt(sent.length);
  const transposed = seen.map((_, cell) => seen[(cell % across) * across + Math.floor(cell / across)]);
  const likeness = (image: Float32Array): number => -dot(image, sent) / (norm(image) * norm(sent));
  if (likeness(seen) > LEAST_LIKENESS) {
    const gain = -dot(seen, sent) / dot(sent, sent);
    if (gain > 0.1 && gain < 3) return;
    throw new ValidationError(
      `the sensor reads a command of 1 as ${gain.toPrecision(2)}; divide hardware.frameScale by that`,
    );
  }
  const remedies = [
    [-likeness(seen), 'change the sign of hardware.frameScale'],
    [likeness(transposed), 'change hardware.transpose'],
    [-likeness(transposed), 'change hardware.transpose and the sign of hardware.frameScale'],
  ] as const;
  const remedy = remedies.find(([alike]) => alike > LEAST_LIKENESS)?.[1] ?? 'check mirror.actuatorFile';
  throw new ValidationError(`the sensor does not show the shape that the mirror was sent; ${remedy}`);
}

/** Smooth and free of piston, and like none of its own turns and mirror images. */
export function slantedWave(driven: Uint8Array): Float32Array {
  const across = Math.sqrt(driven.length);
  const position = (line: number): number => line / (across - 1) - 0.5;
  const wave = Float32Array.from(driven, (_, cell) =>
    Math.sin(Math.PI * (3 * position(cell % across) + position(Math.floor(cell / across)) + 0.25)),
  );
  const piston = dot(wave, Float32Array.from(driven)) / driven.reduce((sum, works) => sum + works, 0);
  return wave.map((value, cell) => driven[cell] * (value - piston));
}

/** The variance of a pixel from one frame to the next, summed over the frame. A lamp's flicker is taken out. */
export function pixelVariance(frames: Float32Array[], dark?: Float32Array): number {
  const lights = dark ? frames.map((frame) => minus(frame, dark)) : frames;
  const totals = lights.map((light) => (dark ? light.reduce((sum, value) => sum + value) : 1));
  return noiseIn(lights.map((light, frame) => mixRows([light], [totals[0] / totals[frame]]))) ** 2;
}

/** By photon transfer. A camera without photon noise is taken to count electrons. */
export function countsPerElectronOf(frames: Float32Array[], dark: Float32Array, readNoise = 0): number {
  const light = minus(frames[0], dark).reduce((sum, value) => sum + value);
  const gain = (pixelVariance(frames, dark) - dark.length * readNoise ** 2) / light;
  return gain > 0.01 && gain < 1000 ? gain : 1;
}
