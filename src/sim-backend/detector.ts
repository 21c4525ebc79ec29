import type { Random } from '../compute/index.js';
import type { SimulatorSettings } from './settings.js';

/** Turns shares of the light into electrons, in place. */
export function detect(
  pixels: Float32Array,
  photons: number,
  sensor: SimulatorSettings['sensor'],
  random: Random,
): void {
  const { photonNoise, readNoiseElectrons, biasElectrons } = sensor;
  for (let pixel = 0; pixel < pixels.length; pixel++) {
    const mean = photons * pixels[pixel];
    const readNoise = readNoiseElectrons > 0 ? readNoiseElectrons * random.normal() : 0;
    pixels[pixel] = (photonNoise ? random.poisson(mean) : mean) + readNoise + biasElectrons;
  }
}
