export { nextEpisode } from './episodes.js';
export { type ConnectionMethod, type Handlers, handlersOf } from './handlers.js';
export { Service } from './service.js';
