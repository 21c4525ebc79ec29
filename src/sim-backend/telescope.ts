// The pupil and the errors that do not come from the atmosphere, as maps.
import { dot, mixRows } from '../compute/index.js';
import { FormatError } from '../formats/index.js';
import { annularPupil, coverage, smoothAnnulus, zernikePolynomials } from '../optics/index.js';
import { type Pupil, pupilOf } from './field.js';
import { pupilIn, readMap, wavefrontsIn } from './maps.js';
import type { ErrorPath, SimulatedBenchSettings, SimulatorSettings } from './settings.js';

// The VLT's arms leave the obstruction in two pairs, on the x axis and at this angle to it.
const SPIDER_ANGLE = (50.5 * Math.PI) / 180;

const annulusOf = ({ pupilPixels, smoothRim }: SimulatorSettings, obstruction: number): Float32Array =>
  (smoothRim ? smoothAnnulus : annularPupil)(pupilPixels, obstruction);

export function lampPupil(settings: SimulatedBenchSettings): Pupil {
  const { obstruction } = settings.simulator.lamp;
  return obstruction === undefined ? telescopePupil(settings) : pupilOf(annulusOf(settings.simulator, obstruction));
}

export function telescopePupil({ bench: { obstruction }, simulator }: SimulatedBenchSettings): Pupil {
  const { pupilPixels, pupilFile, spiderWidth } = simulator;
  if (pupilFile) {
    return readMap('simulator.pupilFile', pupilFile, (file) => {
      const pupil = pupilIn(file);
      if (pupil.pixels === pupilPixels) return pupil;
      throw new FormatError(`it is ${pupil.pixels} pixels wide, and simulator.pupilPixels is ${pupilPixels}`);
    });
  }
  const annulus = annulusOf(simulator, obstruction);
  if (spiderWidth === 0) return pupilOf(annulus);
  const [sin, cos] = [Math.sin(SPIDER_ANGLE), Math.cos(SPIDER_ANGLE)];
  // An arm may be thinner than a pixel, so its edges are grey.
  const arms = coverage(
    pupilPixels,
    (y, x) => Math.abs((Math.abs(x) - obstruction / 2) * sin - Math.abs(y) * cos) < spiderWidth / 2,
  );
  return pupilOf(annulus.map((lit, pixel) => lit * (1 - arms[pixel])));
}

/** The annulus's exact area, times the share of its light that the pupil passes. */
export function collectingAreaM2(settings: SimulatedBenchSettings, { flux, pixels }: Pupil): number {
  const { diameterM, obstruction } = settings.bench;
  return (
    (Math.PI / 4) * diameterM ** 2 * (1 - obstruction ** 2) * (flux / pupilOf(annularPupil(pixels, obstruction)).flux)
  );
}

/** Modes 2 to `lastNoll`, each with no piston and an rms of 1 over this pupil. */
export function nollModes({ pixels, transmission, area }: Pupil, lastNoll: number): Float32Array[] {
  const modes: Float32Array[] = [];
  for (const polynomial of zernikePolynomials(pixels)) {
    if (modes.length + 2 > lastNoll) break;
    const values = Float32Array.from(polynomial);
    const piston = dot(values, transmission) / area;
    const mode = values.map((value) => value - piston);
    modes.push(
      mixRows(
        [mode],
        [
          Math.sqrt(
            area /
              dot(
                mode.map((value) => value * value),
                transmission,
              ),
          ),
        ],
      ),
    );
  }
  return modes;
}

/** In nm, or undefined if that path has none. Its modes are those of the telescope's pupil, whichever is `lit`. */
export function staticError(settings: SimulatedBenchSettings, path: ErrorPath, lit: Pupil): Float32Array | undefined {
  const [{ errors }, pupil] = [settings.simulator, telescopePupil(settings)];
  const [coefficients, file] = [errors[`${path}Nm`], errors[`${path}File`]];
  const maps = coefficients.length > 0 ? [mixRows(nollModes(pupil, coefficients.length + 1), coefficients)] : [];
  if (file) {
    const map = readMap(`simulator.errors.${path}File`, file, (bytes) => {
      const { shape, data } = wavefrontsIn(bytes, lit);
      if (data.length === pupil.transmission.length) return data;
      throw new FormatError(`it holds ${shape[0]} images, and a static error is one`);
    });
    maps.push(map);
  }
  return maps.length > 0
    ? mixRows(
        maps,
        maps.map(() => 1),
      )
    : undefined;
}
