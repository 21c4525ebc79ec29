import { Random } from '../compute/index.js';
import type { SensorSettings } from './settings.js';

// Of the camera, and so the same for every seed.
let flatField: Float32Array = new Float32Array();

/** Turns shares of the light into counts, in place. */
export function detect(
  pixels: Float32Array,
  photons: number,
  seconds: number,
  sensor: SensorSettings,
  random: Random,
): void {
  const { photonNoise, readNoiseElectrons, biasElectrons, flatFieldScatter, countsPerElectron, wholeCounts } = sensor;
  const dark = sensor.darkElectronsPerS * seconds;
  const fullWell = sensor.saturationElectrons || Infinity;
  if (flatField.length < pixels.length) flatField = new Random(0, 'flat field').normals(pixels.length);
  for (let pixel = 0; pixel < pixels.length; pixel++) {
    const mean = photons * pixels[pixel] * Math.max(0, 1 + flatFieldScatter * flatField[pixel]) + dark;
    const readNoise = readNoiseElectrons > 0 ? readNoiseElectrons * random.normal() : 0;
    const electrons = Math.min(fullWell, (photonNoise ? random.poisson(mean) : mean) + readNoise) + biasElectrons;
    pixels[pixel] = wholeCounts
      ? Math.max(0, Math.round(countsPerElectron * electrons))
      : countsPerElectron * electrons;
  }
}
