// Von Kármán phase statistics, in rad² at the wavelength at which r0 is given.

export const R0_WAVELENGTH_NM = 500;

const ORDER = 5 / 6;
const GAMMA_OF_ORDER = 1.128787029908126;
const HALF_SATURATION = 0.172629 / 2;

/** The modified Bessel function K, from ∫ exp(-x cosh s) cosh(νs) ds, on which the trapezoid rule converges geometrically. */
function besselK(order: number, x: number): number {
  const step = 0.1;
  let sum = Math.exp(-x) / 2;
  for (let s = step; x * Math.cosh(s) < x + 50; s += step) sum += Math.exp(-x * Math.cosh(s)) * Math.cosh(order * s);
  return sum * step;
}

function phaseCovariance(separationM: number, r0M: number, outerScaleM: number): number {
  const variance = HALF_SATURATION * (outerScaleM / r0M) ** (5 / 3);
  if (separationM === 0) return variance;
  const t = (2 * Math.PI * separationM) / outerScaleM;
  return (variance * 2 ** (1 / 6) * t ** ORDER * besselK(ORDER, t)) / GAMMA_OF_ORDER;
}

export function structureFunction(separationM: number, r0M: number, outerScaleM: number): number {
  return 2 * (phaseCovariance(0, r0M, outerScaleM) - phaseCovariance(separationM, r0M, outerScaleM));
}

/** Covariance for r0 = 1 m between grid points a whole number of steps apart. */
export function gridCovariance(stepM: number, outerScaleM: number): (dy: number, dx: number) => number {
  const known = new Map<number, number>();
  return (dy, dx) => {
    const squared = dy * dy + dx * dx;
    const value = known.get(squared) ?? phaseCovariance(stepM * Math.sqrt(squared), 1, outerScaleM);
    known.set(squared, value);
    return value;
  };
}

/** For r0 = 1 m, in rad² m² at a spatial frequency in cycles per metre. */
export const phaseSpectrum = (frequency: number, outerScaleM: number): number =>
  0.0229 * (frequency ** 2 + outerScaleM ** -2) ** (-11 / 6);
