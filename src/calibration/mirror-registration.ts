// Where the mirror lies on the pupil, from where single actuators show in the signal. It needs no model of the sensor.
import { mean, median } from '../compute/index.js';
import type { SignalProcessing } from '../hal/index.js';
import { type Geometry, gridPoints, onPupil, type Point, type Registration } from '../optics/index.js';

const POKED_ACTUATORS = 16;
const LEAST_LOCATED = 4;
// In pitches: the width of the window that follows a response, and the rms beyond which a fit is worthless.
const WINDOW = 0.8;
const MOST_ERROR = 0.6;

export interface MeasuredRegistration extends Registration {
  /** The rms distance from each poked actuator to where this puts it. */
  errorPitches: number;
}

/** Working actuators on a spiral, clear of the rim and of the obstruction. */
export function cellsToLocate({ actuatorsAcross, obstruction }: Geometry, driven: Uint8Array): number[] {
  const [points, radius] = [gridPoints(actuatorsAcross), (actuatorsAcross - 1) / 2];
  const [inner, outer] = [Math.min(obstruction + 0.2, 0.75) * radius, 0.75 * radius];
  const cells = Array.from({ length: POKED_ACTUATORS }, (_, index) => {
    const [reach, angle] = [inner + ((outer - inner) * index) / (POKED_ACTUATORS - 1), 2.4 * index];
    const distances = points.map(([y, x], cell) =>
      driven[cell] ? Math.hypot(y - reach * Math.sin(angle), x - reach * Math.cos(angle)) : Infinity,
    );
    return distances.indexOf(Math.min(...distances));
  });
  return [...new Set(cells)];
}

/** The middle of the response's power in all pupil images together, in pitches from their centre. */
function locate(response: Float32Array, { shape, pupils }: SignalProcessing, across: number): Point {
  const samples = [...response.keys()].flatMap((value) =>
    pupils.flatMap(({ y, x, diameter }) => {
      const [down, along] = [Math.floor(value / shape[1]) - y, (value % shape[1]) - x].map(
        (pixels) => pixels / diameter,
      );
      const power = response[value] ** 2;
      return Math.hypot(down, along) > 0.5 ? [] : { y: down * (across - 1), x: along * (across - 1), power };
    }),
  );
  let { y, x } = samples.reduce((most, sample) => (sample.power > most.power ? sample : most));
  for (let round = 0; round < 8; round++) {
    let [sum, sumY, sumX] = [Number.MIN_VALUE, 0, 0];
    for (const sample of samples) {
      const weight = sample.power * Math.exp(-((sample.y - y) ** 2 + (sample.x - x) ** 2) / (4 * WINDOW ** 2));
      [sum, sumY, sumX] = [sum + weight, sumY + weight * sample.y, sumX + weight * sample.x];
    }
    [y, x] = [sumY / sum, sumX / sum];
  }
  return [y, x];
}

type Pair = { onGrid: Point; seen: Point };

const missBy = (registration: Registration, { onGrid, seen }: Pair): number =>
  Math.hypot(...onPupil(registration, onGrid).map((value, axis) => value - seen[axis]));

/** Least squares, with points as complex numbers x + iy. */
function similarity(pairs: Pair[], isFlipped: boolean): MeasuredRegistration {
  const [from, to] = (['onGrid', 'seen'] as const).map((side): Point => [
    mean(pairs.map((pair) => pair[side][0])),
    mean(pairs.map((pair) => pair[side][1])),
  ]);
  let [real, imaginary, power] = [0, 0, 0];
  for (const { onGrid, seen } of pairs) {
    const [y, x] = [onGrid[0] - from[0], (isFlipped ? -1 : 1) * (onGrid[1] - from[1])];
    real += (seen[1] - to[1]) * x + (seen[0] - to[0]) * y;
    imaginary += (seen[0] - to[0]) * x - (seen[1] - to[1]) * y;
    power += y * y + x * x;
  }
  const turn = {
    isFlipped,
    turnDeg: (Math.atan2(imaginary, real) * 180) / Math.PI,
    scale: Math.hypot(real, imaginary) / power,
  };
  const [y, x] = onPupil({ ...turn, shiftPitches: [0, 0] }, from);
  const registration: Registration = { ...turn, shiftPitches: [to[0] - y, to[1] - x] };
  return { ...registration, errorPitches: Math.sqrt(mean(pairs.map((pair) => missBy(registration, pair) ** 2))) };
}

/** Undefined if no turn, flip, scale and shift puts the actuators where they were seen. */
export function registrationFrom(
  cells: number[],
  responses: Float32Array[],
  processing: SignalProcessing,
  across: number,
): MeasuredRegistration | undefined {
  const points = gridPoints(across);
  let pairs = cells.map((cell, index) => ({
    onGrid: points[cell],
    seen: locate(responses[index], processing, across),
  }));
  // An actuator that is dead or in shadow shows anywhere, so the worst are dropped one by one.
  while (pairs.length >= Math.max(LEAST_LOCATED, 0.7 * cells.length)) {
    const [best] = [false, true]
      .map((isFlipped) => similarity(pairs, isFlipped))
      .sort((a, b) => a.errorPitches - b.errorPitches);
    const misses = pairs.map((pair) => missBy(best, pair));
    const worst = Math.max(...misses);
    if (best.errorPitches <= MOST_ERROR && worst <= Math.max(MOST_ERROR, 3 * median(misses)))
      return Math.abs(Math.log(best.scale)) < Math.LN2 ? best : undefined;
    pairs = pairs.filter((_, index) => misses[index] < worst);
  }
  return undefined;
}
