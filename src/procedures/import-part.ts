// Puts a user's file, or one array from it, into a calibration bundle. What does not fit is refused with a `ValidationError`.
// What no measurement vouches for is marked `unchecked`, and cannot be applied until the bench has.
import {
  type Bundle,
  calibratedBench,
  type MatrixPart,
  measuredGeometry,
  withFlat,
  withModes,
  withValidPixels,
} from '../calibration/index.js';
import { mixRows, norm, Random } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { requireWithinLimits } from '../hal/index.js';
import { coefficientsOf, commandOf } from '../optics/index.js';
import type { CALIBRATION_PARTS } from '../protocol/index.js';
import type { Needs, NumericsThread } from '../system/index.js';
import { darkOf, withActuators, withReconstructor } from './calibration-parts.js';

type Part = Exclude<(typeof CALIBRATION_PARTS)[number], 'bundle'>;

export interface Importing {
  system: Needs<'config' | 'bench' | 'describedBench'>;
  numerics: NumericsThread;
  /** The nearest calibration whose interaction matrix was measured here. */
  measured: Bundle | undefined;
}

// What rounding and a change of container leave.
const SAME = 1e-3;
// Of a mask's norm: a twentieth of its pixels, as the threshold moves from one reference to the next.
const SAME_MASK = 0.22;

const isNear = (a: Float32Array | undefined, b: Float32Array | undefined, share = SAME): boolean =>
  a !== undefined && a.length === b?.length && norm(mixRows([a, b], [1, -1])) <= share * norm(b);

function marked(bundle: Bundle, part: NonNullable<Bundle['unchecked']>[number], isVouchedFor: boolean): Bundle {
  return isVouchedFor ? bundle : { ...bundle, unchecked: [...new Set([...(bundle.unchecked ?? []), part])] };
}

/** In the modes of `bundle`, unless it was measured about another flat, or over other pixels. */
async function measuredMatrix({ modes, flat, validPixels }: Bundle, { measured, numerics }: Importing) {
  if (!modes || !measured?.interaction) return undefined;
  if (!isNear(flat, measured.flat) || !isNear(validPixels, measured.validPixels, SAME_MASK)) return undefined;
  return numerics.call.interactionIn(modes, measured);
}

async function withMatrix(bundle: Bundle, part: MatrixPart, file: Uint8Array, importing: Importing): Promise<Bundle> {
  const { system, numerics, measured } = importing;
  const known = await measuredMatrix(bundle, importing);
  const bench = calibratedBench(system.describedBench, bundle);
  const { matrix, count } = await numerics.call.matrixIn(file, part, bundle, bench, known?.interaction);
  const unchecked = bundle.unchecked?.filter((name) => name !== 'matrix');
  // An interaction matrix that nothing has checked must not outlast its mark.
  const interaction = bundle.unchecked?.includes('matrix') ? undefined : bundle.interaction;
  const changed =
    part === 'interaction'
      ? await withReconstructor({ ...bundle, unchecked, interaction: matrix }, system, numerics)
      : {
          ...bundle,
          unchecked,
          interaction,
          reconstructor: matrix,
          controlledModes: count,
          conditionNumber: undefined,
        };
  if (!known?.isWhole) return marked(changed, 'matrix', false);
  const { problem, ...agreement } = await numerics.call.agreementOf(changed, known.interaction, part);
  if (problem) throw new ValidationError(problem);
  return { ...changed, grade: measured!.grade && { ...measured!.grade, ...agreement } };
}

export async function withPart(base: Bundle, part: Part, file: Uint8Array, importing: Importing): Promise<Bundle> {
  const [{ system, numerics }, bundle] = [importing, { ...base, grade: undefined }];
  const { mirror, camera } = calibratedBench(system.describedBench, bundle);
  const { call } = numerics;
  if (part === 'flat') return withFlat(base, requireWithinLimits(await call.flatIn(file, mirror, base.driven), mirror));
  if (part === 'actuator-map') return withActuators(base, await call.drivenIn(file, mirror), system, numerics);
  if (part === 'modes') {
    const commands = await call.modesIn(file, mirror, bundle.driven);
    const modes = await call.basisFromCommands(measuredGeometry(bundle, system.bench), commands);
    return { ...withModes(bundle, modes), basisKind: 'imported' };
  }
  if (camera.delivers !== 'pixels')
    throw new ValidationError(
      'this camera delivers reconstructed frames, and needs no matrix, dark, reference or mask',
    );
  if (part !== 'dark' && camera.signal !== 'pixels' && camera.pupils.length === 0)
    throw new ValidationError('the pupil images are not known yet; run calibration.run first, or give hardware.pupils');
  switch (part) {
    case 'dark': {
      const found = darkOf(await call.darkFramesIn(file, camera), camera);
      return isNear(found.dark, base.dark) ? { ...base, ...found } : marked({ ...bundle, ...found }, part, false);
    }
    case 'reference': {
      const reference = await call.referenceIn(file, camera, bundle);
      return isNear(reference, base.reference) ? { ...base, reference } : marked({ ...bundle, reference }, part, false);
    }
    case 'valid-pixels':
      return withValidPixels(base, await call.validPixelsIn(file, camera));
    default:
      return withMatrix(bundle, part, file, importing);
  }
}

/** The grade in a file vouches for nothing, since the file may have been edited, or the bench realigned. */
export async function withWholeBundle(bundle: Bundle, importing: Importing, inUse?: Bundle): Promise<Bundle> {
  const { system, numerics } = importing;
  requireWithinLimits(bundle.flat, system.bench.mirror);
  const { modes, interaction, reconstructor } = bundle;
  const mix = new Random(0, 'modes').normals(modes?.count ?? 0);
  if (modes && !isNear(coefficientsOf(modes, commandOf(modes, mix)), mix, 10 * SAME))
    throw new ValidationError('its ANALYSERS are not those of its MODES; import the modes as a part');
  if (system.bench.camera.delivers !== 'pixels') return bundle;

  const problemWith = async (matrix: Float32Array): Promise<string | undefined> =>
    reconstructor && (await numerics.call.agreementOf(bundle, matrix, 'reconstructor')).problem;
  const problem = interaction && (await problemWith(interaction));
  if (problem) throw new ValidationError(`its RECONSTRUCTOR does not agree with its INTERACTION: ${problem}`);
  // If it differs from what was measured here, either may be the stale one, and the bench decides.
  const known = reconstructor && (await measuredMatrix(bundle, importing));
  const agrees = known?.isWhole === true && !(await problemWith(known.interaction));
  let checked = marked(bundle, 'matrix', agrees || !(interaction ?? reconstructor));
  for (const part of ['dark', 'reference'] as const)
    checked = marked(checked, part, !bundle[part] || isNear(bundle[part], inUse?.[part]));
  return checked;
}
