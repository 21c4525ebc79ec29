export { SimulatorClock } from './clock.js';
export { describeSimulatedBench, simulatedBenchProblem } from './description.js';
export { connectToSimulator, createLink, simulatedScienceCamera, type SimulatorLink } from './link.js';
export { mirrorShiftPitches, type SimulatedBenchSettings, simulatorSettings } from './settings.js';
export { type Conditions, Simulator } from './simulator.js';
export { StreamRelay } from './relay.js';
