// Puts one array from a user's FITS file into a calibration bundle. What does not fit is refused with a `RangeError`.
import { dot, joinRows, mean, rowsOf, sizeOf } from '../../compute/index.js';
import type { FitsImage } from '../../formats/index.js';
import { signalProcessing } from '../../hal/index.js';
import { firstModes } from '../../optics/index.js';

import { type Bundle, calibratedBench, measuredGeometry } from '../../rtc/index.js';
import { withFlat, withModes } from '../bundle.js';
import type { NumericsThread, Rig } from '../rig.js';
import { onGrid, requireWithinStroke } from '../shapes.js';
import { withActuators, withReconstructor } from './calibrate.js';
import { imageIn, modesIn, type Part, rowsIn } from './user-arrays.js';

// A reconstructor times the measured matrix should be near 1. Far from it the units or the sign are wrong.
const SOUND_LOOP_GAIN = [0.3, 3];

async function matrixByMode(
  image: FitsImage,
  bundle: Bundle,
  part: Part,
  rig: Rig,
  numerics: NumericsThread,
): Promise<Float32Array> {
  const { camera, mirror } = calibratedBench(rig.backend.description, bundle);
  const { modes } = bundle;
  if (camera.delivers !== 'pixels')
    throw new RangeError('this camera delivers reconstructed frames, and needs no matrix');
  if (!modes)
    throw new RangeError('there are no modes yet to express it in; run calibration.run or import modes first');
  const rows = rowsIn(image, [sizeOf(signalProcessing(camera).shape)], 'mode or actuator');
  const cells = [mirror.actuators, [...bundle.flat.keys()]].find(({ length }) => length === rows.length);
  if (cells) {
    const controlled = part === 'interaction' ? modes : firstModes(modes, bundle.controlledModes ?? modes.count);
    return numerics.call.byMode(controlled, part === 'interaction' ? 'commands' : 'analysers', cells, rows);
  }
  if (bundle.basisKind === 'imported')
    throw new RangeError('the imported modes were made orthonormal, so a matrix must have one row for each actuator');
  if (part === 'interaction' ? rows.length !== modes.count : rows.length > modes.count) {
    throw new RangeError(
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
  throw new RangeError(
    `it reads ${reading} times what the interaction matrix has; check its sign, units and pixel order`,
  );
}

export async function withPart(
  bundle: Bundle,
  part: Part,
  file: Uint8Array,
  rig: Rig,
  numerics: NumericsThread,
): Promise<Bundle> {
  const { mirror, camera } = calibratedBench(rig.backend.description, bundle);
  const image = imageIn(file, part);
  switch (part) {
    case 'flat':
      return withFlat(bundle, requireWithinStroke(onGrid(image.data, mirror, image.shape), mirror));
    case 'actuator-map': {
      const map = onGrid(image.data, mirror, image.shape);
      if (map.some((value) => value !== 0 && value !== 1) || !map.includes(1))
        throw new RangeError('an actuator map holds 1 for each actuator in use, and otherwise 0');
      return withActuators(bundle, Uint8Array.from(map), rig, numerics);
    }
    case 'modes': {
      const modes = await numerics.call.basisFromCommands(measuredGeometry(bundle, rig.bench), modesIn(image, mirror));
      return { ...withModes(bundle, modes), basisKind: 'imported' };
    }
    default: {
      const matrix = await matrixByMode(image, bundle, part, rig, numerics);
      if (!matrix.some((value) => value !== 0)) throw new RangeError('it is all zeros');
      const changed =
        part === 'interaction'
          ? await withReconstructor({ ...bundle, interaction: matrix }, rig, numerics)
          : {
              ...bundle,
              reconstructor: matrix,
              controlledModes: matrix.length / sizeOf(signalProcessing(camera).shape),
              conditionNumber: undefined,
            };
      requireAgreement(changed, bundle.interaction);
      return changed;
    }
  }
}
