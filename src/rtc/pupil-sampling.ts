// The learned reconstructor's view of the pupil images: sampled where the actuators really lie.
import * as tf from '@tensorflow/tfjs';
import type { PupilImage, SignalProcessing } from '../hal/index.js';
import type { Sampling } from '../learning/index.js';
import {
  gridPoints,
  lanczos,
  moved,
  NOMINAL_REGISTRATION,
  onMirror,
  onPupil,
  type Point,
  type Registration,
  separableSurface,
} from '../optics/index.js';

const LEAST_SHIFT_PITCHES = 0.02;

interface Tap {
  pixel: number;
  weight: number;
}

/** A triangle as wide as a sample where pixels are finer than that, so that none is passed over. */
function tapsAt(position: number, samplePixels: number, pixels: number): Tap[] {
  const reach = Math.max(1, samplePixels);
  return Array.from({ length: Math.ceil(2 * reach) }, (_, tap) => {
    const pixel = Math.floor(position - reach) + 1 + tap;
    return { pixel, weight: (1 - Math.abs(pixel - position) / reach) / reach };
  }).filter(({ pixel, weight }) => pixel >= 0 && pixel < pixels && weight > 0);
}

/** [1, pupils × samples per actuator, across, across] */
export function sampledPupils(
  signal: tf.Tensor,
  { shape, pupils }: SignalProcessing,
  across: number,
  { samplesPerPitch = 1, registration = NOMINAL_REGISTRATION, flexurePitches = [0, 0] }: Sampling,
): tf.Tensor {
  const placement = moved(registration, flexurePitches);
  const planes = pupils.flatMap((pupil) =>
    gridPoints(samplesPerPitch).map((offset) => ({ pupil, offset: offset.map((part) => part / samplesPerPitch) })),
  );
  const taps = (pupil: PupilImage, offset: number[], [y, x]: Point, axis: number): Tap[] => {
    const [pitch, point] = [pupil.diameter / (across - 1), onPupil(placement, [y + offset[0], x + offset[1]])];
    return tapsAt([pupil.y, pupil.x][axis] + point[axis] * pitch, pitch / samplesPerPitch, shape[axis]);
  };
  const images = [1, planes.length, across, across];

  const samples = planes.flatMap(({ pupil, offset }) =>
    gridPoints(across).map((point) => {
      const [rows, columns] = [0, 1].map((axis) => taps(pupil, offset, point, axis));
      return rows.flatMap((row) =>
        columns.map((column) => ({ pixel: row.pixel * shape[1] + column.pixel, weight: row.weight * column.weight })),
      );
    }),
  );
  const most = samples.reduce((count, { length }) => Math.max(count, length), 1);
  const byTap = Array.from({ length: most }, (_, tap) =>
    samples.map((all) => all.at(tap) ?? { pixel: 0, weight: 0 }),
  ).flat();
  const gathered = tf.gather(
    signal,
    tf.tensor1d(
      byTap.map(({ pixel }) => pixel),
      'int32',
    ),
  );
  const weighted = tf.mul(gathered, tf.tensor1d(byTap.map(({ weight }) => weight)));
  // The runtime sums over rows several times faster as a product.
  return tf.reshape(tf.matMul(tf.ones([1, most]), tf.reshape(weighted, [most, -1])), images);
}

/** Where a reconstructor takes the mirror to be. One that was made without a registration goes by the calibration's. */
export const placementOf = (
  { registration, flexurePitches = [0, 0] }: Sampling,
  calibrated: Registration,
): Registration => moved(registration ?? calibrated, flexurePitches);

/** An image on the actuators as they were calibrated, at the places where the reconstructor has them. */
export function afterFlexure(
  image: tf.Tensor,
  sampling: Sampling,
  calibrated = sampling.registration ?? NOMINAL_REGISTRATION,
): tf.Tensor {
  const flexurePitches = onMirror(calibrated, placementOf(sampling, calibrated).shiftPitches);
  if (Math.hypot(...flexurePitches) < LEAST_SHIFT_PITCHES) return image;
  const across = image.shape[3]!;
  const [alongY, alongX] = flexurePitches.map((shift) =>
    tf.tensor(
      Array.from({ length: across }, (_, to) => {
        const weights = Array.from({ length: across }, (_, from) => lanczos(to + shift - from, 3));
        const total = weights.reduce((sum, weight) => sum + weight);
        return weights.map((weight) => weight / Math.max(total, 0.5));
      }),
    ),
  );
  return tf.reshape(separableSurface(tf.reshape(image, [across, across]), alongY, alongX), image.shape);
}
