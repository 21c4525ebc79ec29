// From single runs to the numbers of the report: one cell for each controller and r0, over its seeds.
import { mean } from '../../compute/index.js';
import { type Exposure, METHODS, type RunResult, stackExposures } from '../../experiments/index.js';
import { contrastBetween, contrastProfile } from '../../hal/index.js';

/** In λ/D: where a planet is sought and the mirror still has authority. */
export const CONTRAST_BAND = [2, 6] as const;

/** `fitting` is not a controller: it is what a mirror with no delay and a perfect sensor would leave. */
export type Series = string;

const NAMES = new Map(
  Object.entries({
    integrator: 'Tuned integrator',
    po4ao: 'PO4AO',
    'pclb-linear': 'PCLB, linear reconstruction',
    pclb: 'PCLB, learned reconstruction',
    ideal: 'Ideal integrator',
    fitting: 'Diffraction and fitting alone',
  }),
);

export const nameOf = (series: Series): string => NAMES.get(series) ?? series;

export interface Cell {
  controller: string;
  r0M: number;
  runs: RunResult[];
  strehl: { mean: number; min: number; max: number };
  exposure: Exposure;
}

export interface Contrast {
  series: Series;
  r0M: number;
  camera: 'psf' | 'coronagraph';
  /** Azimuthal means over the star's own peak. */
  profile: { separation: number; contrast: number }[];
  inBand: number;
  /** How many times darker the band is than the tuned integrator's, if that was run. */
  gain?: number;
}

export const distinct = <Value>(values: Value[]): Value[] => [...new Set(values)];

export function cellsOf(runs: RunResult[]): Cell[] {
  const seeings = distinct(runs.map(({ r0M }) => r0M)).sort((a, b) => a - b);
  // A result may be from a controller that this installation lacks.
  return distinct([...METHODS, ...runs.map(({ controller }) => controller).sort()]).flatMap((controller) =>
    seeings.flatMap((r0M) => {
      const own = runs
        .filter((run) => run.controller === controller && run.r0M === r0M)
        .sort((a, b) => a.seed - b.seed);
      if (own.length === 0) return [];
      const strehls = own.map(({ strehl }) => strehl);
      const strehl = { mean: mean(strehls), min: Math.min(...strehls), max: Math.max(...strehls) };
      return { controller, r0M, runs: own, strehl, exposure: stackExposures(own.map(({ exposure }) => exposure)) };
    }),
  );
}

function measure(
  { samplesPerLambdaOverD }: Exposure,
  image: number[],
  psf: number[],
): Pick<Contrast, 'profile' | 'inBand'> {
  return {
    profile: contrastProfile(image, psf).map((contrast, ring) => ({
      separation: ring / samplesPerLambdaOverD,
      contrast,
    })),
    inBand: contrastBetween(image, psf)(
      CONTRAST_BAND[0] * samplesPerLambdaOverD,
      CONTRAST_BAND[1] * samplesPerLambdaOverD,
    ),
  };
}

export function contrastsOf(cells: Cell[]): Contrast[] {
  const contrasts = cells.flatMap(({ controller, r0M, exposure }) => {
    const { psf, coronagraph, fittingPsf, fittingCoronagraph } = exposure.images;
    const both = (series: Series, direct: number[], behind: number[]): Contrast[] => [
      { series, r0M, camera: 'psf', ...measure(exposure, direct, direct) },
      { series, r0M, camera: 'coronagraph', ...measure(exposure, behind, direct) },
    ];
    const floor = 'fittingPsf' in exposure.images ? both('fitting', fittingPsf, fittingCoronagraph) : [];
    return [...both(controller, psf, coronagraph), ...floor];
  });
  return contrasts.map((contrast) => {
    const baseline = contrasts.find(
      ({ series, r0M, camera }) => series === 'integrator' && r0M === contrast.r0M && camera === contrast.camera,
    );
    return { ...contrast, gain: baseline && baseline.inBand / contrast.inBand };
  });
}
