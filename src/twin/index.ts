export { canBeFitted, fitOptics, fittingShapes, type Measurements } from './fit.js';
export { twinSettings } from './settings.js';
export { framesForSkyMatrix } from './sky-matrix.js';
export { type TwinEpisode, TwinTrainer, type TwinTrainerOptions } from './twin-trainer.js';
export { hasTwin, reconstructorPlan, skyDiffersFromLamp, starPhotons, twinOf, twinProblem, wantsTwin } from './twin.js';
