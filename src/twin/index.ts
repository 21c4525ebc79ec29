export { canBeFitted, fitOptics, fittingShapes, type Measurements } from './fit.js';
export { framesForSkyMatrix } from './sky-matrix.js';
export { twinSettings } from './settings.js';
export { hasTwin, reconstructorPlan, skyDiffersFromLamp, twinOf, twinProblem, wantsTwin } from './twin.js';
export { Tutor, type TutorOptions, type TwinEpisode } from './tutor.js';
