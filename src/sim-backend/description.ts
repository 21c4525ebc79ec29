// What a simulated bench tells the HAL about itself, and which settings cannot make one.
import { type BenchDescription, describeMirror } from '../hal/index.js';

import { describePyramid, type PyramidGeometry, pyramidProblem } from './pyramid.js';
import type { SimulatedBenchSettings, SimulatorSettings } from './settings.js';

export const pyramidGeometry = ({ pupilPixels, sensor }: SimulatorSettings): PyramidGeometry => ({
  ...sensor,
  pupilPixels,
});

export function simulatedBenchProblem({ bench, mirror, simulator }: SimulatedBenchSettings): string | undefined {
  if (bench.clock === 'realtime' && bench.delayFrames < 2) {
    return 'bench.delayFrames must be at least 2 in real time, where simulating an exposure takes one frame; use bench.clock = "lockstep"';
  }
  if (bench.clock === 'lockstep' && simulator.fault === 'camera-stops')
    return 'simulator.fault "camera-stops" needs bench.clock = "realtime"';
  if (simulator.pupilPixels < 2 * (mirror.actuatorsAcross - 1)) {
    return `simulator.pupilPixels ${simulator.pupilPixels} is under 2 per pitch of mirror.actuatorsAcross ${mirror.actuatorsAcross}`;
  }
  if (simulator.deadActuators.flat().some((line) => line >= mirror.actuatorsAcross)) {
    return `simulator.deadActuators must lie on the grid, from 0 to ${mirror.actuatorsAcross - 1}`;
  }
  return pyramidProblem(pyramidGeometry(simulator));
}

export function describeSimulatedBench({ bench, mirror, simulator }: SimulatedBenchSettings): BenchDescription {
  const { clock, frameRateHz, delayFrames } = bench;
  const { actuatorsAcross } = mirror;
  return {
    clock,
    frameRateHz,
    delayFrames,
    mirror: describeMirror(bench, mirror),
    camera:
      simulator.sensor.kind === 'ideal'
        ? { delivers: 'reconstructed', shape: [actuatorsAcross, actuatorsAcross], pupils: [] }
        : describePyramid(pyramidGeometry(simulator)),
  };
}
