// Azimuthal means of a science image, over the peak of the star's own.
import { mean } from '../compute/index.js';

/** Radii are in pixels, from the axis at [side / 2][side / 2]. */
export function contrastBetween(
  image: ArrayLike<number>,
  psf: ArrayLike<number>,
): (inner: number, outer: number) => number {
  const side = Math.sqrt(image.length);
  const values = Array.from(image);
  const peak = Array.from(psf).reduce((highest, value) => Math.max(highest, value));
  const radii = values.map((_, pixel) => Math.hypot(Math.floor(pixel / side) - side / 2, (pixel % side) - side / 2));
  return (inner, outer) => mean(values.filter((_, pixel) => radii[pixel] >= inner && radii[pixel] < outer)) / peak;
}

/** For each ring of one pixel's width. */
export function contrastProfile(image: ArrayLike<number>, psf: ArrayLike<number>): number[] {
  const between = contrastBetween(image, psf);
  return Array.from({ length: Math.sqrt(image.length) / 2 }, (_, ring) => between(ring - 0.5, ring + 0.5));
}
