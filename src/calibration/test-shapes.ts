// Random shapes for a mirror that has no modes yet.
import { dot, mixRows, type Random } from '../compute/index.js';
import { gridPoints } from '../optics/index.js';

const WAVES = 40;

function withRms(shape: Float32Array, driven: Uint8Array, rms: number): Float32Array {
  const mask = Float32Array.from(driven);
  const piston = dot(shape, mask) / dot(mask, mask);
  const centred = shape.map((value, cell) => driven[cell] * (value - piston));
  return mixRows([centred], [rms * Math.sqrt(dot(mask, mask) / dot(centred, centred))]);
}

export const whiteShape = (driven: Uint8Array, rms: number, random: Random): Float32Array =>
  withRms(random.normals(driven.length), driven, rms);

/** Plane waves with the spectrum of turbulence, from one cycle across the mirror to one in two pitches. */
export function turbulentShape(driven: Uint8Array, rms: number, random: Random): Float32Array {
  const across = Math.sqrt(driven.length);
  const waves = Array.from({ length: WAVES }, () => {
    const [cycles, angle] = [(across / 2) ** random.uniform(), random.uniform(0, 2 * Math.PI)];
    const [y, x] = [Math.sin, Math.cos].map((part) => (2 * Math.PI * cycles * part(angle)) / across);
    return { y, x, height: cycles ** (-5 / 6), phase: random.uniform(0, 2 * Math.PI) };
  });
  const shape = Float32Array.from(gridPoints(across), ([y, x]) =>
    waves.reduce((sum, wave) => sum + wave.height * Math.cos(wave.y * y + wave.x * x + wave.phase), 0),
  );
  return withRms(shape, driven, rms);
}
