export {
  actuatorCells,
  annularPupil,
  circularActuatorMap,
  coverage,
  type Geometry,
  lanczos,
  nominalSurface,
  separableSurface,
  smoothAnnulus,
} from './geometry.js';
export { MirrorTurbulence } from './mirror-turbulence.js';
export { basisFromCommands, illumination, karhunenLoeveBasis, zernikeBasis } from './modal-basis.js';
export {
  byMode,
  coefficientsOf,
  commandOf,
  firstModes,
  type ModalBasis,
  Modes,
  modalStages,
  projectionStages,
} from './modes.js';
export * from './registration.js';
export * from './settings.js';
export { Turbulence, type TurbulenceInput } from './turbulence.js';
export { R0_WAVELENGTH_NM } from './von-karman.js';
export { zernikePolynomials } from './zernike.js';
