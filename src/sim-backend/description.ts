// What a simulated bench tells the HAL about itself.
import { type BenchDescription, describeMirror, reconstructedCamera } from '../hal/index.js';
import { SENSORS } from './sensors/kinds.js';
import type { SensorOptics } from './sensors/sensor.js';
import type { SimulatedBenchSettings, SimulatorSettings } from './settings.js';

export const sensorOptics = ({ pupilPixels, sensor }: SimulatorSettings): SensorOptics => ({ ...sensor, pupilPixels });

export function describeSimulatedBench({ bench, mirror, simulator }: SimulatedBenchSettings): BenchDescription {
  const { kind, wavelengthNm } = simulator.sensor;
  const {
    clock,
    frameRateHz,
    delayFrames,
    lampWavelengthNm = wavelengthNm,
    skyBandNm = [wavelengthNm, wavelengthNm],
  } = bench;
  const camera = kind === 'ideal' ? reconstructedCamera(mirror) : SENSORS[kind].describe(sensorOptics(simulator));
  return {
    clock,
    frameRateHz,
    delayFrames,
    lampWavelengthNm,
    skyBandNm,
    mirror: describeMirror(bench, mirror),
    camera,
  };
}
