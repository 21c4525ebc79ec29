export { canBeFitted, fitOptics, fittingShapes, type Measurements } from './fit.js';
export { twinSettings } from './settings.js';
export { hasTwin, reconstructorPlan, skyDiffersFromLamp, twinOf, twinProblem } from './twin.js';
export { Tutor, type TutorOptions, type TwinEpisode } from './tutor.js';
