export { SimulatorClock } from './clock.js';
export { describeSimulatedBench, sensorOptics } from './description.js';
export { detect } from './detector.js';
export { type ExposureInput, LightPath } from './light-path.js';
export { trueResidual } from './true-residual.js';
export { phasor, type Pupil } from './field.js';
export { readInfluence } from './influence-file.js';
export { connectToSimulator, createLink, setDriverFault, simulatedScienceCamera, type SimulatorLink } from './link.js';
export { mapDigest, pupilIn, recordedVibration, wavefrontsIn } from './maps.js';
export { gaussianProfiles, pixelPitches, registrationOf, surfaceOf, withQuadraticTerm } from './mirror.js';
export { seeingProblem, simulatedBenchProblem } from './problems.js';
export { StreamRelay } from './relay.js';
export { type RenderOptions, renderProgram } from './render.js';
export { separationOf } from './sensors/placed-images.js';
export { pyramidCamera } from './sensors/pyramid.js';
export {
  ERROR_PATHS,
  type ErrorPath,
  mirrorShiftPitches,
  sensorSettings,
  type SimulatedBenchSettings,
  type SimulatorSettings,
  simulatorSettings,
} from './settings.js';
export { type Conditions, createTurbulence, photonsPerS, Simulator } from './simulator.js';
export { collectingAreaM2, lampPupil, nollModes, staticError, telescopePupil } from './telescope.js';
export { Vibrations } from './vibrations.js';
