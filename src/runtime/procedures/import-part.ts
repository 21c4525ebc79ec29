// Puts one array from a user's FITS file into a calibration bundle. What does not fit is refused with a `RangeError`.
import { dot, joinRows, mean, rowsOf } from '../../compute/index.js';
import { type FitsImage, readFits } from '../../formats/index.js';
import { actuatorCells, firstModes } from '../../optics/index.js';
import type { CALIBRATION_PARTS } from '../../protocol/index.js';
import type { Bundle } from '../../rtc/index.js';
import type { NumericsThread, Rig } from '../rig.js';
import { onGrid, requireWithinStroke } from '../shapes.js';
import { withActuators, withModes, withReconstructor } from './calibrate.js';

export type Part = Exclude<(typeof CALIBRATION_PARTS)[number], 'bundle'>;

// A reconstructor times the measured matrix should be near 1. Far from it the units or the sign are wrong.
const SOUND_LOOP_GAIN = [0.3, 3];

const EXTENSIONS: Record<Part, string> = {
  flat: 'FLAT',
  'actuator-map': 'ACTUATORS',
  modes: 'MODES',
  interaction: 'INTERACTION',
  reconstructor: 'RECONSTRUCTOR',
};

/** The file's only image, wherever it lies, or else the one with the part's name. */
function imageIn(file: Uint8Array, part: Part): FitsImage {
  const images = readFits(file).filter(({ data }) => data.length > 0);
  const image =
    images.length === 1
      ? images[0]
      : images.find(({ header }) => String(header.EXTNAME).toUpperCase() === EXTENSIONS[part]);
  if (!image)
    throw new RangeError(`it holds ${images.length} images; save just one, or name its extension ${EXTENSIONS[part]}`);
  if (!image.data.every(Number.isFinite)) throw new RangeError('it holds values that are not finite');
  return image;
}

/** A stack of images, or a matrix either way round, as rows of one of these lengths. A square one is taken as it lies. */
function rowsIn({ shape, data }: FitsImage, lengths: number[], what: string): Float32Array[] {
  const [count] = shape;
  if (shape.length > 1 && lengths.includes(data.length / count)) return rowsOf(data, data.length / count);
  if (shape.length !== 2 || !lengths.includes(count))
    throw new RangeError(`it has shape [${shape.join(', ')}], but each ${what} needs ${lengths.join(' or ')} values`);
  return Array.from({ length: shape[1] }, (_, column) =>
    Float32Array.from({ length: count }, (_, row) => data[row * shape[1] + column]),
  );
}

async function matrixByMode(
  image: FitsImage,
  bundle: Bundle,
  part: Part,
  rig: Rig,
  numerics: NumericsThread,
): Promise<Float32Array> {
  const { camera, mirror } = rig.bench;
  const { modes } = bundle;
  if (camera.delivers !== 'pixels')
    throw new RangeError('this camera delivers reconstructed frames, and needs no matrix');
  if (!modes)
    throw new RangeError('there are no modes yet to express it in; run calibration.run or import modes first');
  const rows = rowsIn(image, [camera.shape[0] * camera.shape[1]], 'mode or actuator');
  const cells = [actuatorCells(mirror.geometry.actuatorMap), [...bundle.flat.keys()]].find(
    ({ length }) => length === rows.length,
  );
  if (cells) {
    const controlled = part === 'interaction' ? modes : firstModes(modes, bundle.controlledModes ?? modes.count);
    return numerics.call.byMode(controlled, part === 'interaction' ? 'commands' : 'analysers', cells, rows);
  }
  if (bundle.basisKind === 'imported')
    throw new RangeError('the imported modes were made orthonormal, so a matrix must have one row for each actuator');
  if (part === 'interaction' ? rows.length !== modes.count : rows.length > modes.count) {
    throw new RangeError(
      `it has ${rows.length} rows, but there are ${modes.count} modes and ${actuatorCells(mirror.geometry.actuatorMap).length} actuators`,
    );
  }
  return joinRows(rows);
}

/** A wrong sign would drive the mirror away from the correction. */
function requireAgreement({ reconstructor, controlledModes }: Bundle, measured: Float32Array | undefined): void {
  if (!measured) return;
  const pixels = reconstructor!.length / controlledModes!;
  const responses = rowsOf(measured, pixels);
  const gain = mean(rowsOf(reconstructor!, pixels).map((row, mode) => dot(row, responses[mode])));
  if (gain > SOUND_LOOP_GAIN[0] && gain < SOUND_LOOP_GAIN[1]) return;
  throw new RangeError(
    `it reads a mode of 1 as ${gain.toPrecision(2)}, by the interaction matrix that it would replace; check its sign, units and pixel order`,
  );
}

export async function withPart(
  bundle: Bundle,
  part: Part,
  file: Uint8Array,
  rig: Rig,
  numerics: NumericsThread,
): Promise<Bundle> {
  const { mirror, camera } = rig.bench;
  const { actuatorMap } = mirror.geometry;
  const image = imageIn(file, part);
  switch (part) {
    case 'flat':
      return { ...bundle, flat: requireWithinStroke(onGrid(image.data, mirror), mirror) };
    case 'actuator-map': {
      const map = onGrid(image.data, mirror);
      if (map.some((value) => value !== 0 && value !== 1) || !map.includes(1))
        throw new RangeError('an actuator map holds 1 for each actuator in use, and otherwise 0');
      return withActuators(bundle, Uint8Array.from(map), numerics);
    }
    case 'modes': {
      const rows = rowsIn(image, [actuatorCells(actuatorMap).length, actuatorMap.length], 'mode');
      if (rows.length > actuatorMap.length)
        throw new RangeError(`it holds ${rows.length} modes, more than the mirror has actuators`);
      const modes = await numerics.call.basisFromCommands(
        bundle.driven,
        rows.map((row) => onGrid(row, mirror)),
      );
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
              controlledModes: matrix.length / (camera.shape[0] * camera.shape[1]),
              conditionNumber: undefined,
            };
      requireAgreement(changed, bundle.interaction);
      return changed;
    }
  }
}
