// A pyramid in physical optics, without an FFT.
// Its mask is separable, so the field on the detector is A·E·Aᵀ for one fixed complex matrix A.
// A's real part only copies the pupil to its two places, which leaves one real product per part of the field.
import * as tf from '@tensorflow/tfjs';
import { gatherRows } from '../../compute/index.js';
import { liesInFrame } from '../../hal/index.js';
import { binRows, centres, eachPart, type Field, intensityOf, phasor, product } from '../field.js';
import { placeImages, reachOfFrame, separationOf } from './placed-images.js';
import { binningProblem, type Sensor, type SensorOptics } from './sensor.js';

// In λ/D. Further apart, the points would act as separate stars, and the response would ripple.
const WIDEST_POINT_SPACING = 1.25;

/** Samples from the low edge of the padded plane to the low edge of each pupil image. */
function pupilStarts(optics: SensorOptics): number[] {
  const { pupilPixels, padding, separation, pupils } = optics;
  if (pupils.length === 0)
    return [-1, 1].map((side) => Number(((pupilPixels * (padding - 1 + side * separation)) / 2).toFixed(6)));
  // Placed images get the fraction of a sample from the camera.
  const apart = nearestEven(pupilPixels * separation);
  const low = Math.floor((paddedSize(optics) - pupilPixels - apart) / 2);
  return [low, low + apart];
}

const nearestEven = (value: number): number => 2 * Math.round(value / 2);

const paddedSize = ({ pupilPixels, padding, pupils }: SensorOptics): number =>
  pupils.length > 0 ? nearestEven(pupilPixels * padding) : Number((pupilPixels * padding).toFixed(6));

function pointCount({ modulation, modulationPoints }: SensorOptics): number {
  return modulation === 0 ? 1 : modulationPoints || Math.max(8, 4 * Math.ceil((8 * modulation) / 3));
}

function geometryProblem(optics: SensorOptics): string | undefined {
  const { pupilPixels, padding, separation, binning, pupils, frameShape } = optics;
  const isPlaced = pupils.length + frameShape.length > 0;
  if (
    isPlaced &&
    (pupils.length !== 4 || frameShape.length === 0 || !pupils.every((image) => liesInFrame(image, frameShape)))
  )
    return 'simulator.sensor.pupils must be four images that lie inside simulator.sensor.frameShape';
  if (isPlaced && separationOf(pupils) < 1)
    return 'simulator.sensor.pupils overlap, or are not listed by row and then by column';
  if (isPlaced && separationOf(pupils) > separation + 0.1)
    return `simulator.sensor.pupils lie ${separationOf(pupils).toFixed(2)} diameters apart, further than simulator.sensor.separation ${separation}`;
  if (separation < 1)
    return `the pupil images overlap: simulator.sensor.separation is ${separation} diameters, under 1`;
  if (separation + 1 > padding)
    return `simulator.sensor.separation ${separation} needs simulator.sensor.padding of at least ${separation + 1}, or the pupil images wrap round`;
  const isOnPixels = paddedSize(optics) % 2 === 0 && pupilStarts(optics).every((samples) => samples % binning === 0);
  if (isPlaced || isOnPixels) return undefined;
  return (
    `simulator.pupilPixels ${pupilPixels} with simulator.sensor.separation ${separation} and simulator.sensor.padding ${padding} ` +
    `does not put the pupil images on whole detector pixels of simulator.sensor.binning ${binning}, in a plane of even size`
  );
}

function modulationProblem(optics: SensorOptics): string | undefined {
  const { modulation, pupilPixels } = optics;
  if (modulation > pupilPixels / 4)
    return `simulator.sensor.modulation ${modulation} needs simulator.pupilPixels of at least ${Math.ceil(4 * modulation)}, or light leaves the focal plane`;
  const least = modulation === 0 ? 1 : Math.max(4, Math.ceil((2 * Math.PI * modulation) / WIDEST_POINT_SPACING));
  return pointCount(optics) >= least
    ? undefined
    : `simulator.sensor.modulation ${modulation} needs simulator.sensor.modulationPoints of at least ${least}, not ${pointCount(optics)}`;
}

/** The samples, along either axis of the padded plane, that the detector reads out. */
function readOutSamples(optics: SensorOptics): number[] {
  const { pupils, frameShape, pupilPixels } = optics;
  const starts = pupilStarts(optics);
  const margin =
    pupils.length > 0 ? reachOfFrame(pupils, frameShape, pupilPixels) : optics.marginPixels * optics.binning;
  return Array.from({ length: paddedSize(optics) }, (_, sample) => sample).filter((sample) =>
    starts.some((start) => sample >= start - margin && sample < start + optics.pupilPixels + margin),
  );
}

/**
 * 2A along the rows, and the samples that it gives, which include those read out. The apex lies between four samples.
 * A's imaginary part is constant along its diagonals, and every second one is zero. So with the rows taken in pairs,
 * a quarter of the matrix does it all.
 */
function propagator(optics: SensorOptics): { samples: number[]; propagate: (field: Field) => Field } {
  const [{ pupilPixels }, size, starts] = [optics, paddedSize(optics), pupilStarts(optics)];
  const [low, high] = starts;
  const stride = pupilPixels % 2 === 0 && (high - low) % 2 === 0 ? 2 : 1;
  const firsts = [...new Set(readOutSamples(optics).map((sample) => sample - ((sample - low + 1) & (stride - 1))))];
  const samples = firsts.flatMap((first) => [first, first + 1].slice(0, stride));
  // Σ sin(2πkt / size) over the half-integers k on one side of the apex.
  const hilbert = (t: number): number => (t % 2 === 0 ? 0 : 2 / (size * Math.sin((Math.PI * t) / size)));
  const rows = Array.from({ length: pupilPixels / stride }, (_, row) => stride * row);
  const matrix = tf.tensor(
    firsts.map((sample) => rows.map((row) => hilbert(sample - row - high) - hilbert(sample - row - low))),
  );
  const diffract = (part: tf.Tensor): tf.Tensor =>
    tf.reshape(tf.matMul(matrix, tf.reshape(part, [rows.length, -1])), [samples.length, -1]);
  // Samples outside both images copy a row of zeros, appended after the last.
  const copiedRows = samples.map(
    (sample) => starts.map((start) => sample - start).find((row) => row >= 0 && row < pupilPixels) ?? pupilPixels,
  );
  const copy = (part: tf.Tensor): tf.Tensor =>
    gatherRows(
      tf.pad(part, [
        [0, 1],
        [0, 0],
      ]),
      copiedRows,
    );
  return {
    samples,
    propagate: ({ real, imaginary }) => ({
      real: tf.sub(copy(real), diffract(imaginary)),
      imaginary: tf.add(copy(imaginary), diffract(real)),
    }),
  };
}

/** The field with the star at one point of its circle. */
function modulated(field: Field, point: number, optics: SensorOptics): Field {
  const { modulation, pupilPixels } = optics;
  if (modulation === 0) return field;
  const angle = (2 * Math.PI * point) / pointCount(optics);
  const tilt = (share: number, shape: number[]): tf.Tensor =>
    tf.tensor(centres(pupilPixels, (2 * Math.PI * modulation * share) / pupilPixels), shape);
  return product(
    field,
    phasor(tf.add(tilt(Math.sin(angle), [pupilPixels, 1]), tilt(Math.cos(angle), [1, pupilPixels]))),
  );
}

/** From a field to a frame. Placed images may be given as a tensor, [4, 3], so that they can be fitted. */
export function pyramidCamera(optics: SensorOptics, placed?: tf.Tensor): (field: Field) => tf.Tensor {
  const { samples, propagate } = propagator(optics);
  const { pupils, frameShape, pupilPixels } = optics;
  const points = pointCount(optics);

  function binned(turned: tf.Tensor): tf.Tensor {
    const readOut = readOutSamples(optics).map((sample) => samples.indexOf(sample));
    const detectRows = (image: tf.Tensor): tf.Tensor => binRows(gatherRows(image, readOut), optics.binning);
    return detectRows(tf.transpose(detectRows(turned)));
  }
  const detect =
    pupils.length === 0
      ? binned
      : placeImages(
          { samples, starts: pupilStarts(optics), pupilPixels },
          pupils,
          placed ?? tf.tensor(pupils.map(({ y, x, diameter }) => [y, x, diameter])),
          frameShape,
        );
  return (field) => {
    const turnedImages = Array.from({ length: points }, (_, point) =>
      intensityOf(propagate(eachPart(propagate(modulated(field, point, optics)), (part) => tf.transpose(part)))),
    );
    // Each pass applied 2A.
    return tf.mul(detect(turnedImages.reduce((sum, image) => tf.add(sum, image))), 1 / (16 * points));
  };
}

export const pyramid: Sensor = {
  problem: (optics) =>
    (optics.pupils.length > 0 ? undefined : binningProblem(optics, 'binning')) ??
    geometryProblem(optics) ??
    modulationProblem(optics),

  describe(optics) {
    const [height, width] = optics.frameShape;
    if (optics.pupils.length > 0)
      return { delivers: 'pixels', shape: [height, width], pupils: optics.pupils, signal: optics.signal };
    const samples = readOutSamples(optics);
    const diameter = optics.pupilPixels / optics.binning;
    const middles = pupilStarts(optics).map((start) => samples.indexOf(start) / optics.binning + (diameter - 1) / 2);
    const side = samples.length / optics.binning;
    const pupils = middles.flatMap((y) => middles.map((x) => ({ y, x, diameter })));
    return { delivers: 'pixels', shape: [side, side], pupils, signal: optics.signal };
  },

  workspace: (optics) => 10 * readOutSamples(optics).length ** 2 + 6 * pointCount(optics) * optics.pupilPixels ** 2,

  intensity: (field, optics) => pyramidCamera(optics)(field),
};
