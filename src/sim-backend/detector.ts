import type { Random } from '../compute/index.js';
import type { SensorSettings } from './settings.js';

/** Turns shares of the light into electrons, in place. */
export function detect(
  pixels: Float32Array,
  photons: number,
  seconds: number,
  sensor: SensorSettings,
  random: Random,
): void {
  const { photonNoise, readNoiseElectrons, biasElectrons } = sensor;
  const dark = sensor.darkElectronsPerS * seconds;
  const fullWell = sensor.saturationElectrons || Infinity;
  for (let pixel = 0; pixel < pixels.length; pixel++) {
    const mean = photons * pixels[pixel] + dark;
    const readNoise = readNoiseElectrons > 0 ? readNoiseElectrons * random.normal() : 0;
    pixels[pixel] = Math.min(fullWell, (photonNoise ? random.poisson(mean) : mean) + readNoise) + biasElectrons;
  }
}
