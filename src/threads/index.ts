export { backgroundTimes, type ThreadTime } from './background-time.js';
export { areDenormalsFlushed, flushDenormals } from './denormals.js';
export { answerCalls, startData } from './inside.js';
export { collectorInSlack } from './memory.js';
export { type Role, takeRole } from './roles.js';
export * from './scheduling.js';
export { endProcessNow, entryOf, Thread } from './thread.js';
