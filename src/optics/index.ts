export { Atmosphere, type AtmosphereInput, atmosphericPath } from './atmosphere.js';
export { actuatorCells, annularPupil, circularActuatorMap, type Geometry, influenceProfiles } from './geometry.js';
export { MirrorTurbulence } from './mirror-turbulence.js';
export { karhunenLoeveBasis, type ModalBasis, Modes } from './modal-basis.js';
export { outerScaleM, r0M, type Weather, weatherSettings, windMPerS } from './settings.js';
