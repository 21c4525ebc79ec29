// The contrast of each cell, its range over the seeds, and its gain over the integrator.
import { type Exposure, stackExposures } from '../../experiments/index.js';
import { contrastBetween, contrastProfile } from '../../hal/index.js';
import { describeKind } from './controllers.js';
import { distinct } from './settings.js';
import { type Cell, type Curve, type Placed, type Spread, spreadOf } from './summary.js';

/** In λ/D: where a planet is sought and the mirror still has authority. */
export const CONTRAST_BAND = [2, 6] as const;

export type Camera = 'psf' | 'coronagraph';
type ImageNames = Record<Camera, string>;

const OWN: ImageNames = { psf: 'psf', coronagraph: 'coronagraph' };
const FLOOR: ImageNames = { psf: 'fittingPsf', coronagraph: 'fittingCoronagraph' };

export interface Contrast extends Placed {
  camera: Camera;
  /** Azimuthal means over the star's own peak. */
  profile: { separation: number; contrast: number }[];
  /** Its `mean` is of the seeds' stacked exposure. */
  inBand: Spread;
  seeds: number[];
  /** The band's contrast for some of those seeds. */
  over: (seeds: number[]) => number;
  /** How many times darker the band is than the reference's, if there is one. */
  gain?: number;
  reference?: Curve;
}

export function inBandOf({ images, samplesPerLambdaOverD }: Exposure, camera: Camera, names = OWN): number {
  const [inner, outer] = CONTRAST_BAND.map((separation) => separation * samplesPerLambdaOverD);
  return contrastBetween(images[names[camera]], images[names.psf])(inner, outer);
}

function measure({ conditions, exposure, runs, seeds }: Cell, curve: Curve, names: ImageNames): Contrast[] {
  return (['psf', 'coronagraph'] as const).map((camera) => {
    const rings = contrastProfile(exposure.images[names[camera]], exposure.images[names.psf]);
    const profile = rings.map((contrast, ring) => ({ separation: ring / exposure.samplesPerLambdaOverD, contrast }));
    const bySeed = spreadOf(runs.map((run) => inBandOf(run.exposure, camera, names)));
    const inBand = { ...bySeed, mean: inBandOf(exposure, camera, names) };
    const over = (some: number[]): number =>
      inBandOf(stackExposures(runs.flatMap((run) => (some.includes(run.seed) ? run.exposure : []))), camera, names);
    return { curve, conditions, camera, profile, inBand, seeds, over };
  });
}

/** The floor depends on no controller, so each bench has one, from the first series that has its images. */
function floorsOf(cells: Cell[]): Contrast[] {
  const holders = cells.filter(({ exposure }) => Object.values(FLOOR).every((name) => name in exposure.images));
  const benches = [...Map.groupBy(holders, ({ curve }) => curve.bench).values()];
  const isOneBench = distinct(cells.map(({ curve }) => curve.bench)).length === 1;
  const { title, colour } = describeKind('fitting');
  return benches.flatMap((own, index) => {
    const [{ curve: source }] = own;
    const curve: Curve = {
      ...source,
      controller: 'fitting',
      kind: 'fitting',
      label: isOneBench ? title : `${title} (${source.label})`,
      stroke: { colour: colour!, marker: source.stroke.marker, dash: `${2 + 4 * index} 2` },
    };
    return [...Map.groupBy(own, ({ conditions }) => conditions).values()].flatMap(([cell]) =>
      measure(cell, curve, FLOOR),
    );
  });
}

/** The darkest integrator on the same bench and sky, and one that does without a learned reconstructor if there is one. */
function referenceFor({ curve, conditions, camera }: Contrast, integrators: Contrast[]): Contrast | undefined {
  const isLearned = (one: Contrast): number => Number(one.curve.runs[0].reconstructor === 'learned');
  return integrators
    .filter((one) => one.curve.bench === curve.bench && one.conditions === conditions && one.camera === camera)
    .sort((a, b) => isLearned(a) - isLearned(b) || a.inBand.mean - b.inBand.mean)
    .at(0);
}

export function contrastsOf(cells: Cell[]): Contrast[] {
  const contrasts = [...cells.flatMap((cell) => measure(cell, cell.curve, OWN)), ...floorsOf(cells)];
  const integrators = contrasts.filter(({ curve }) => curve.kind === 'integrator');
  return contrasts.map((contrast) => {
    const reference = referenceFor(contrast, integrators);
    // Another seed is another sky, which may be the easier one.
    const seeds = contrast.seeds.filter((seed) => reference?.seeds.includes(seed));
    if (!reference || seeds.length === 0) return contrast;
    return { ...contrast, reference: reference.curve, gain: reference.over(seeds) / contrast.over(seeds) };
  });
}
