// Where the light and the actuators are. Grids are square, row-major and centred on the optical axis.
import * as tf from '@tensorflow/tfjs';
import { clamp, type Matrix, matrixOf, toFloat32 } from '../compute/index.js';
import type { Point } from './registration.js';

export interface Geometry {
  diameterM: number;
  /** Diameter of the central obstruction, as a share of the pupil's. */
  obstruction: number;
  /** The outer rows of actuators lie on the pupil's rim. */
  actuatorsAcross: number;
  /** One entry per cell of the actuator grid: 1 where there is an actuator. */
  actuatorMap: Uint8Array;
  /** Height of an actuator's Gaussian influence function one pitch away. */
  coupling: number;
  /** Once measured: the pupil's centre in pitches from the grid's, and its diameter over the grid's width. */
  pupil?: { centre: Point; size: number };
  /** Once measured: each cell's response over the usual one. */
  gains?: number[];
}

function radii(across: number): number[] {
  const middle = (across - 1) / 2;
  return Array.from({ length: across ** 2 }, (_, cell) =>
    Math.sqrt((Math.floor(cell / across) - middle) ** 2 + ((cell % across) - middle) ** 2),
  );
}

export function annularPupil(pixels: number, obstruction: number): Float32Array {
  return Float32Array.from(radii(pixels), (radius) =>
    Number(radius >= (obstruction * pixels) / 2 && radius <= pixels / 2),
  );
}

/** The telescope's annulus, on `pixels` across the mirror's grid and a `margin` of more on each side. */
export function pupilOnMirror(
  { obstruction, actuatorsAcross, pupil }: Geometry,
  pixels: number,
  margin = 0,
): Float32Array {
  const side = pixels + 2 * margin;
  const { centre, size } = pupil ?? { centre: [0, 0], size: 1 };
  const [y, x] = centre.map((pitches) => (side - 1) / 2 + (pitches * pixels) / (actuatorsAcross - 1));
  return Float32Array.from({ length: side ** 2 }, (_, pixel) => {
    const radius = Math.hypot(Math.floor(pixel / side) - y, (pixel % side) - x) / size;
    return Number(radius >= (obstruction * pixels) / 2 && radius <= pixels / 2);
  });
}

/** With grey edges a pixel wide. */
export function smoothAnnulus(pixels: number, obstruction: number): Float32Array {
  const within = (rim: number, radius: number): number => clamp(rim - radius + 0.5, 0, 1);
  return Float32Array.from(
    radii(pixels),
    (radius) => within(pixels / 2, radius) - within((obstruction * pixels) / 2, radius),
  );
}

export function circularActuatorMap(across: number, pitchesBeyondRim: number): Uint8Array {
  return Uint8Array.from(radii(across), (radius) => Number(radius <= (across - 1) / 2 + pitchesBeyondRim));
}

export function actuatorCells(actuatorMap: Uint8Array): number[] {
  return [...actuatorMap.keys()].filter((cell) => actuatorMap[cell]);
}

/** The share of each pixel that lies inside a shape. Positions are in widths of the grid, from its centre. */
export function coverage(pixels: number, isInside: (y: number, x: number) => boolean): Float32Array {
  const fine = Math.max(4, Math.ceil(1024 / pixels));
  const at = (sample: number): number => (sample + 0.5) / (fine * pixels) - 0.5;
  const counts = new Float32Array(pixels ** 2);
  for (let row = 0; row < fine * pixels; row++) {
    for (let column = 0; column < fine * pixels; column++)
      if (isInside(at(row), at(column))) counts[Math.floor(row / fine) * pixels + Math.floor(column / fine)]++;
  }
  return counts.map((count) => count / fine ** 2);
}

const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));

/** The weight of a sample at this distance, in an interpolation over so many on either side. */
export const lanczos = (distance: number, reach: number): number =>
  Math.abs(distance) < reach ? sinc(distance) * sinc(distance / reach) : 0;

function influence(coupling: number, pitches: number): number {
  const height = coupling ** (pitches ** 2);
  // The far tail would become denormal in float32 products, which are a hundred times slower.
  return height < 1e-9 ? 0 : height;
}

type Actuators = Pick<Geometry, 'actuatorsAcross' | 'coupling'>;

/** A Gaussian mirror is separable: its shape is `G · command · Gᵀ`. This is G, [pixels, actuators across]. */
export function influenceProfiles({ actuatorsAcross, coupling }: Actuators, pixels: number, margin = 0): Matrix {
  return matrixOf(pixels + 2 * margin, actuatorsAcross, (pixel, actuator) =>
    influence(coupling, ((pixel - margin + 0.5) / pixels) * (actuatorsAcross - 1) - actuator),
  );
}

export const separableSurface = (heights: tf.Tensor, alongY: tf.Tensor, alongX = alongY): tf.Tensor =>
  tf.matMul(alongY, tf.matMul(heights, alongX, false, true));

/** Of a mirror that is just as it is described. */
export function nominalSurface(heights: tf.Tensor, actuators: Actuators, pixels: number): tf.Tensor {
  return separableSurface(
    heights,
    tf.tensor(toFloat32(influenceProfiles(actuators, pixels)), [pixels, actuators.actuatorsAcross]),
  );
}
