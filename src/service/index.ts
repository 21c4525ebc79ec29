export { importCalibration } from './calibration-import.js';
export { nextEpisode } from './episodes.js';
export { type ConnectionMethod, type Handlers, handlersOf, requireKnownControllers } from './handlers.js';
export { requester } from './operations.js';
export { Service } from './service.js';
