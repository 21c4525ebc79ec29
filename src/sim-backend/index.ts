export { SimulatorClock } from './clock.js';
export { describeSimulatedBench } from './description.js';
export { connectToSimulator, createLink, simulatedScienceCamera, type SimulatorLink } from './link.js';
export { mapDigest, pupilIn, wavefrontsIn } from './maps.js';
export { seeingProblem, simulatedBenchProblem } from './problems.js';
export { StreamRelay } from './relay.js';
export { type RenderOptions, renderProgram } from './render.js';
export {
  ERROR_PATHS,
  type ErrorPath,
  mirrorShiftPitches,
  type SimulatedBenchSettings,
  simulatorSettings,
} from './settings.js';
export { type Conditions, Simulator } from './simulator.js';
export { staticError, telescopePupil } from './telescope.js';
