// Where the light and the actuators are. Grids are square, row-major and centred on the optical axis.
import { type Matrix, matrixOf } from '../compute/index.js';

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

export function circularActuatorMap(across: number, pitchesBeyondRim: number): Uint8Array {
  return Uint8Array.from(radii(across), (radius) => Number(radius <= (across - 1) / 2 + pitchesBeyondRim));
}

export function actuatorCells(actuatorMap: Uint8Array): number[] {
  return [...actuatorMap.keys()].filter((cell) => actuatorMap[cell]);
}

/** A Gaussian mirror is separable: its shape is `G · command · Gᵀ`. This is G, [pixels, actuators across]. */
export function influenceProfiles({ actuatorsAcross, coupling }: Geometry, pixels: number, shiftPitches = 0): Matrix {
  return matrixOf(pixels, actuatorsAcross, (pixel, actuator) => {
    const pitches = ((pixel + 0.5) / pixels) * (actuatorsAcross - 1) - actuator - shiftPitches;
    const height = coupling ** (pitches ** 2);
    // The far tail would become denormal in float32 products, which are a hundred times slower.
    return height < 1e-9 ? 0 : height;
  });
}
