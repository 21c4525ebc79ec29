// A pyramid in physical optics: where its images lie, and what its camera reads out.
import * as tf from '@tensorflow/tfjs';
import { gatherRows } from '../../compute/index.js';
import { liesInFrame } from '../../hal/index.js';
import { binRows, type Field } from '../field.js';
import { lightPointByPoint, mirroredLight } from './modulation.js';
import { placeImages, reachOfFrame, separationOf } from './placed-images.js';
import { Propagator } from './propagator.js';
import { binningProblem, type Sensor, type SensorOptics } from './sensor.js';

// In λ/D. Further apart, the points would act as separate stars, and the response would ripple.
const WIDEST_POINT_SPACING = 1.25;
// In λ/D. Far below it, what the tilts add underflows, and has no factors.
const LEAST_FACTORISED = 1e-6;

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

/** From a field to a frame. Placed images may be given as a tensor, [4, 3], so that they can be fitted. */
export function pyramidCamera(optics: SensorOptics, placed?: tf.Tensor): (field: Field) => tf.Tensor {
  const { pupils, frameShape, pupilPixels, modulation, binning } = optics;
  const [starts, readOut, points] = [pupilStarts(optics), readOutSamples(optics), pointCount(optics)];
  const isMirrored = points % 2 === 0 && modulation >= LEAST_FACTORISED;
  const propagator = new Propagator({ size: paddedSize(optics), pupilPixels, starts, readOut }, isMirrored);
  const { samples } = propagator;
  const circle = { radius: (2 * Math.PI * modulation) / pupilPixels, count: points };
  const light = (isMirrored ? mirroredLight : lightPointByPoint)(propagator, circle);

  function binned(turned: tf.Tensor): tf.Tensor {
    const rows = readOut.map((sample) => samples.indexOf(sample));
    // Once one axis is binned, a product costs less than turning the image twice.
    const pixelOf = samples.map((sample) => Math.floor(readOut.indexOf(sample) / binning));
    const sums = Array.from({ length: readOut.length / binning }, (_, pixel) =>
      pixelOf.map((own) => Number(own === pixel)),
    );
    return tf.matMul(tf.tensor(sums), binRows(gatherRows(turned, rows), binning), false, true);
  }
  const detect =
    pupils.length === 0
      ? binned
      : placeImages(
          { samples, starts, pupilPixels },
          pupils,
          placed ?? tf.tensor(pupils.map(({ y, x, diameter }) => [y, x, diameter])),
          frameShape,
        );
  // Each pass applied 2A.
  return (field) => tf.mul(detect(light(field)), 1 / (16 * points));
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
