// Makes frames of the lamp look like the star's, for a bench that has no twin: obstructed, and with photon noise.
import type { Calibration } from '../calibration/index.js';
import { clamp, type Random } from '../compute/index.js';
import type { BenchDescription } from '../hal/index.js';

export function starlit(
  { camera, mirror }: BenchDescription,
  { sensor }: Calibration,
  photons: number,
  random: Random,
): (pixels: Float32Array) => Float32Array {
  const { dark } = sensor!;
  const passed = dark.map((_, pixel) => {
    const [row, column] = [Math.floor(pixel / camera.shape[1]), pixel % camera.shape[1]];
    const beyond = camera.pupils.map(
      ({ y, x, diameter }) => Math.hypot(row - y, column - x) - (mirror.geometry.obstruction * diameter) / 2,
    );
    return clamp(Math.min(...beyond) + 0.5, 0, 1);
  });
  return (pixels) => {
    const light = pixels.map((value, pixel) => passed[pixel] * Math.max(0, value - dark[pixel]));
    const countsEach = light.reduce((sum, value) => sum + value) / photons;
    return countsEach > 0
      ? light.map((value, pixel) => dark[pixel] + countsEach * random.poisson(value / countsEach))
      : pixels;
  };
}
