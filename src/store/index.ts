export { asAot } from './aot-export.js';
export * from './cache-keys.js';
export { Calibrations, storedCalibration } from './calibrations.js';
export { newId } from './catalogue.js';
export { Policies } from './policies.js';
export { importPolicy, readPolicyFile } from './policy-import.js';
export { COLUMNS, FORMAT, rowOf, shapeOf, TABLE, vectorOf, VERSION } from './recording-layout.js';
export { Recording } from './recording.js';
export { Recordings } from './recordings.js';
export { Store } from './store.js';
export { benchIdentity, differingKeys, type Identity, identityOf, mirrorIdOf } from './identity.js';
export {
  type MirrorFile,
  mirrorFileName,
  readMirror,
  readSessions,
  SESSION_VERSION,
  type SessionFile,
  type StoredSession,
} from './sessions.js';
