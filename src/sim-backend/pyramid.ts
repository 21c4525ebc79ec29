// An unmodulated pyramid in physical optics, without an FFT.
// Its mask is separable, so the field on the detector is A·E·Aᵀ for one fixed complex matrix A.
// A's real part only copies the pupil to its two places, which leaves one real product per part of the field.
import * as tf from '@tensorflow/tfjs';
import type { CameraDescription } from '../hal/index.js';
import type { Field } from './field.js';

export interface PyramidGeometry {
  pupilPixels: number;
  padding: number;
  separation: number;
  binning: number;
  marginPixels: number;
}

/** Samples from the low edge of the padded plane to the low edge of each pupil image. */
function pupilStarts({ pupilPixels, padding, separation }: PyramidGeometry): number[] {
  return [-1, 1].map((side) => (pupilPixels * (padding - 1 + side * separation)) / 2);
}

export function pyramidProblem(geometry: PyramidGeometry): string | undefined {
  const { pupilPixels, padding, separation, binning } = geometry;
  if (separation + 1 > padding) {
    return `simulator.sensor.separation ${separation} needs simulator.sensor.padding of at least ${Math.ceil(separation + 1)}`;
  }
  if ([pupilPixels, ...pupilStarts(geometry)].some((samples) => samples % binning !== 0)) {
    return (
      `simulator.pupilPixels ${pupilPixels} with simulator.sensor.separation ${separation} and padding ${padding} ` +
      `does not put the pupil images on whole detector pixels of simulator.sensor.binning ${binning}`
    );
  }
  return undefined;
}

/** The samples, along either axis of the padded plane, that the detector reads out. */
function readOutSamples(geometry: PyramidGeometry): number[] {
  const { pupilPixels, padding, binning, marginPixels } = geometry;
  const margin = marginPixels * binning;
  const starts = pupilStarts(geometry);
  return Array.from({ length: padding * pupilPixels }, (_, sample) => sample).filter((sample) =>
    starts.some((start) => sample >= start - margin && sample < start + pupilPixels + margin),
  );
}

export function describePyramid(geometry: PyramidGeometry): CameraDescription {
  const samples = readOutSamples(geometry);
  const diameter = geometry.pupilPixels / geometry.binning;
  const centres = pupilStarts(geometry).map((start) => samples.indexOf(start) / geometry.binning + (diameter - 1) / 2);
  const side = samples.length / geometry.binning;
  return {
    delivers: 'pixels',
    shape: [side, side],
    pupils: centres.flatMap((y) => centres.map((x) => ({ y, x, diameter }))),
  };
}

/** Twice A's imaginary part, [read-out samples, pupil pixels]. The apex lies between four samples. */
function diffractedPart(geometry: PyramidGeometry, samples: number[]): tf.Tensor {
  const { pupilPixels } = geometry;
  const size = geometry.padding * pupilPixels;
  const [low, high] = pupilStarts(geometry);
  // Σ sin(2πkt / size) over the half-integers k on one side of the apex.
  const hilbert = (t: number): number => (t % 2 === 0 ? 0 : 2 / (size * Math.sin((Math.PI * t) / size)));
  const entries = samples.flatMap((sample) =>
    Array.from({ length: pupilPixels }, (_, pixel) => hilbert(sample - pixel - high) - hilbert(sample - pixel - low)),
  );
  return tf.tensor(entries, [samples.length, pupilPixels]);
}

/** Intensity on the detector, in units of one lit pupil pixel's flux. */
export function pyramidIntensity(field: Field, geometry: PyramidGeometry): tf.Tensor {
  const { pupilPixels, binning } = geometry;
  const samples = readOutSamples(geometry);
  const diffracted = diffractedPart(geometry, samples);
  const starts = pupilStarts(geometry);
  // Samples outside both images copy a row of zeros, appended after the last.
  const copiedRows = samples.map(
    (sample) => starts.map((start) => sample - start).find((row) => row >= 0 && row < pupilPixels) ?? pupilPixels,
  );
  const copy = (part: tf.Tensor): tf.Tensor =>
    tf.gather(
      tf.pad(part, [
        [0, 1],
        [0, 0],
      ]),
      tf.tensor1d(copiedRows, 'int32'),
    );
  const propagateRows = ({ real, imaginary }: Field): Field => ({
    real: tf.sub(copy(real), tf.matMul(diffracted, imaginary)),
    imaginary: tf.add(copy(imaginary), tf.matMul(diffracted, real)),
  });
  const binRows = (image: tf.Tensor): tf.Tensor =>
    tf.sum(tf.reshape(image, [samples.length / binning, binning, -1]), 1);

  const half = propagateRows(field);
  const turned = propagateRows({ real: tf.transpose(half.real), imaginary: tf.transpose(half.imaginary) });
  const intensity = tf.add(tf.square(turned.real), tf.square(turned.imaginary));
  // Each pass applied 2A.
  return tf.mul(binRows(tf.transpose(binRows(intensity))), 1 / 16);
}
