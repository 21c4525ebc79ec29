export { Atmosphere, type AtmosphereInput, atmosphericPath } from './atmosphere.js';
export { actuatorCells, annularPupil, circularActuatorMap, type Geometry, influenceProfiles } from './geometry.js';
export { MirrorTurbulence } from './mirror-turbulence.js';
export { basisFromCommands, illumination, karhunenLoeveBasis, zernikeBasis } from './modal-basis.js';
export { firstModes, type ModalBasis, Modes } from './modes.js';
export { outerScaleM, r0M, type Weather, weatherSettings, windMPerS } from './settings.js';
