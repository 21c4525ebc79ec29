// Puts one array from a user's FITS file into a calibration bundle. What does not fit is refused with a `ValidationError`.
import {
  type Bundle,
  calibratedBench,
  imageIn,
  measuredGeometry,
  modesIn,
  type Part,
  rowsIn,
  withFlat,
  withModes,
} from '../calibration/index.js';
import { dot, joinRows, mean, rowsOf, sizeOf } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import type { FitsImage } from '../formats/index.js';
import { onGrid, requireWithinStroke, signalProcessing } from '../hal/index.js';
import { firstModes } from '../optics/index.js';
import type { Needs, NumericsThread } from '../system/index.js';
import { withActuators, withReconstructor } from './calibrate.js';

// A reconstructor times the measured matrix should be near 1. Far from it the units or the sign are wrong.
const SOUND_LOOP_GAIN = [0.3, 3];

async function matrixByMode(
  image: FitsImage,
  bundle: Bundle,
  part: Part,
  system: Needs<'config' | 'bench' | 'describedBench'>,
  numerics: NumericsThread,
): Promise<Float32Array> {
  const { camera, mirror } = calibratedBench(system.describedBench, bundle);
  const { modes } = bundle;
  if (camera.delivers !== 'pixels')
    throw new ValidationError('this camera delivers reconstructed frames, and needs no matrix');
  if (!modes)
    throw new ValidationError('there are no modes yet to express it in; run calibration.run or import modes first');
  const rows = rowsIn(image, [sizeOf(signalProcessing(camera).shape)], 'mode or actuator');
  const cells = [mirror.actuators, [...bundle.flat.keys()]].find(({ length }) => length === rows.length);
  if (cells) {
    const controlled = part === 'interaction' ? modes : firstModes(modes, bundle.controlledModes ?? modes.count);
    return numerics.call.byMode(controlled, part === 'interaction' ? 'commands' : 'analysers', cells, rows);
  }
  if (bundle.basisKind === 'imported')
    throw new ValidationError(
      'the imported modes were made orthonormal, so a matrix must have one row for each actuator',
    );
  if (part === 'interaction' ? rows.length !== modes.count : rows.length > modes.count) {
    throw new ValidationError(
      `it has ${rows.length} rows, but there are ${modes.count} modes and ${mirror.actuators.length} actuators`,
    );
  }
  return joinRows(rows);
}

/** A wrong sign would drive the mirror away from the correction. */
export function requireAgreement({ reconstructor, controlledModes }: Bundle, measured: Float32Array | undefined): void {
  if (!measured || !reconstructor) return;
  const pixels = reconstructor.length / controlledModes!;
  const responses = rowsOf(measured, pixels);
  const gains = rowsOf(reconstructor, pixels).map((row, mode) => dot(row, responses[mode]));
  // A regularised reconstructor may pass over some modes, but must turn none round.
  const worst = gains.findIndex((gain) => gain < -SOUND_LOOP_GAIN[0] / 3 || gain > SOUND_LOOP_GAIN[1]);
  if (worst < 0 && mean(gains) > SOUND_LOOP_GAIN[0]) return;
  const reading =
    worst < 0 ? `the modes as ${mean(gains).toPrecision(2)}` : `mode ${worst} as ${gains[worst].toPrecision(2)}`;
  throw new ValidationError(
    `it reads ${reading} times what the interaction matrix has; check its sign, units and pixel order`,
  );
}

export async function withPart(
  bundle: Bundle,
  part: Part,
  file: Uint8Array,
  system: Needs<'config' | 'bench' | 'describedBench'>,
  numerics: NumericsThread,
): Promise<Bundle> {
  const { mirror, camera } = calibratedBench(system.describedBench, bundle);
  const image = imageIn(file, part);
  switch (part) {
    case 'flat':
      return withFlat(bundle, requireWithinStroke(onGrid(image.data, mirror, image.shape), mirror));
    case 'actuator-map': {
      const map = onGrid(image.data, mirror, image.shape);
      if (map.some((value) => value !== 0 && value !== 1) || !map.includes(1))
        throw new ValidationError('an actuator map holds 1 for each actuator in use, and otherwise 0');
      return withActuators(bundle, Uint8Array.from(map), system, numerics);
    }
    case 'modes': {
      const geometry = measuredGeometry(bundle, system.bench);
      const modes = await numerics.call.basisFromCommands(geometry, modesIn(image, mirror));
      return { ...withModes(bundle, modes), basisKind: 'imported' };
    }
    default: {
      const matrix = await matrixByMode(image, bundle, part, system, numerics);
      if (!matrix.some((value) => value !== 0)) throw new ValidationError('it is all zeros');
      const controlledModes = matrix.length / sizeOf(signalProcessing(camera).shape);
      const changed =
        part === 'interaction'
          ? await withReconstructor({ ...bundle, interaction: matrix }, system, numerics)
          : { ...bundle, reconstructor: matrix, controlledModes, conditionNumber: undefined };
      requireAgreement(changed, bundle.interaction);
      return changed;
    }
  }
}
