// Complex fields on square grids, and Fourier transforms of them as matrix products.
import * as tf from '@tensorflow/tfjs';
import { dot } from '../compute/index.js';

export interface Field {
  real: tf.Tensor;
  imaginary: tf.Tensor;
}

/** The telescope's transmission in amplitude, with the sums that normalise a flat wave's peak and its flux. */
export interface Pupil {
  pixels: number;
  transmission: Float32Array;
  area: number;
  flux: number;
}

export function pupilOf(transmission: Float32Array): Pupil {
  const area = transmission.reduce((sum, value) => sum + value);
  return { pixels: Math.sqrt(transmission.length), transmission, area, flux: dot(transmission, transmission) };
}

export const amplitudeOf = ({ transmission, pixels }: Pupil): tf.Tensor => tf.tensor(transmission, [pixels, pixels]);

export const eachPart = ({ real, imaginary }: Field, change: (part: tf.Tensor) => tf.Tensor): Field => ({
  real: change(real),
  imaginary: change(imaginary),
});

export const intensityOf = ({ real, imaginary }: Field): tf.Tensor => tf.add(tf.square(real), tf.square(imaginary));

export function phasor(phase: tf.Tensor, amplitude: tf.Tensor | number = 1): Field {
  return { real: tf.mul(tf.cos(phase), amplitude), imaginary: tf.mul(tf.sin(phase), amplitude) };
}

export function pupilField(pathNm: tf.Tensor, pupil: Pupil, wavelengthNm: number): Field {
  return phasor(tf.mul(pathNm, (2 * Math.PI) / wavelengthNm), amplitudeOf(pupil));
}

export function product(a: Field, b: Field, times: (a: tf.Tensor, b: tf.Tensor) => tf.Tensor = tf.mul): Field {
  return {
    real: tf.sub(times(a.real, b.real), times(a.imaginary, b.imaginary)),
    imaginary: tf.add(times(a.real, b.imaginary), times(a.imaginary, b.real)),
  };
}

/** The centres of `count` cells of this width, about zero. */
export const centres = (count: number, width: number): number[] =>
  Array.from({ length: count }, (_, cell) => (cell - (count - 1) / 2) * width);

/**
 * Σ field(y, x) exp(-2πi (v y + u x)), with y and x in `from` and v and u in `to`.
 * A field that is several times as wide as `from` is transformed tile by tile.
 */
export function fourierTransform(field: Field, from: number[], to: number[]): Field {
  const angles = from.flatMap((position) => to.map((frequency) => -2 * Math.PI * frequency * position));
  const [real, imaginary] = [Math.cos, Math.sin].map((part) => tf.tensor(angles.map(part), [from.length, to.length]));
  const alongRowsThenTurned = (rows: Field): Field => {
    const pieces = eachPart(rows, (part) => tf.reshape(part, [-1, from.length]));
    return eachPart(product(pieces, { real, imaginary }, tf.matMul), (part) =>
      tf.transpose(tf.reshape(part, [rows.real.shape[0], -1])),
    );
  };
  return alongRowsThenTurned(alongRowsThenTurned(field));
}

export function binRows(image: tf.Tensor, binning: number): tf.Tensor {
  return tf.sum(tf.reshape(image, [image.shape[0] / binning, binning, -1]), 1);
}

export const binned = (image: tf.Tensor, binning: number): tf.Tensor =>
  tf.transpose(binRows(tf.transpose(binRows(image, binning)), binning));
