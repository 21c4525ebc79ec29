// Finds an array in a user's FITS file, however it lies there. What does not fit is refused with a `ValidationError`.
import { rowsOf } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { type FitsImage, readDecoded, readFits } from '../formats/index.js';
import { type MirrorDescription, onGrid } from '../hal/index.js';
import type { CALIBRATION_PARTS } from '../protocol/index.js';
import type { CalibrationSettings } from './settings.js';

export type Part = Exclude<(typeof CALIBRATION_PARTS)[number], 'bundle'>;

const EXTENSIONS: Record<Part, string> = {
  flat: 'FLAT',
  'actuator-map': 'ACTUATORS',
  modes: 'MODES',
  interaction: 'INTERACTION',
  reconstructor: 'RECONSTRUCTOR',
};

/** The file's only image, wherever it lies, or else the one with the part's name. */
export function imageIn(file: Uint8Array, part: Part): FitsImage {
  const images = readFits(file).filter(({ data }) => data.length > 0);
  const image =
    images.length === 1
      ? images[0]
      : images.find(({ header }) => String(header.EXTNAME).toUpperCase() === EXTENSIONS[part]);
  if (!image)
    throw new ValidationError(
      `it holds ${images.length} images; save just one, or name its extension ${EXTENSIONS[part]}`,
    );
  if (!image.data.every(Number.isFinite)) throw new ValidationError('it holds values that are not finite');
  return image;
}

/** A stack of images, or a matrix either way round, as rows of one of these lengths. A square one is taken as it lies. */
export function rowsIn({ shape, data }: FitsImage, lengths: number[], what: string): Float32Array[] {
  const [count] = shape;
  if (shape.length > 1 && lengths.includes(data.length / count)) return rowsOf(data, data.length / count);
  if (shape.length !== 2 || !lengths.includes(count))
    throw new ValidationError(
      `it has shape [${shape.join(', ')}], but each ${what} needs ${lengths.join(' or ')} values`,
    );
  return Array.from({ length: shape[1] }, (_, column) =>
    Float32Array.from({ length: count }, (_, row) => data[row * shape[1] + column]),
  );
}

/** Each as a command on the grid. */
export function modesIn(image: FitsImage, mirror: MirrorDescription): Float32Array[] {
  const cells = mirror.geometry.actuatorMap.length;
  const { shape, data } = image;
  const count = mirror.actuators.length;
  if (shape.length === 2 && shape[0] === shape[1] && shape[0] === count) {
    // By the usual convention each column of a mode-to-command matrix is a mode.
    return Array.from({ length: count }, (_, mode) =>
      onGrid(
        Float32Array.from(mirror.actuators, (_, row) => data[row * count + mode]),
        mirror,
      ),
    );
  }
  const rows = rowsIn(image, [count, cells], 'mode');
  if (rows.length > cells)
    throw new ValidationError(`it holds ${rows.length} modes, more than the mirror has actuators`);
  return rows.map((row) => onGrid(row, mirror));
}

export async function readBasisFile(settings: CalibrationSettings, mirror: MirrorDescription): Promise<Float32Array[]> {
  const { basisFile, skippedModes, modes } = settings;
  if (!basisFile)
    throw new ValidationError('there is no calibration.basisFile; give one, or set calibration.basis to "kl"');
  const all = await readDecoded(basisFile, (file) => modesIn(imageIn(file, 'modes'), mirror));
  if (all.length >= skippedModes + modes) return all.slice(skippedModes, skippedModes + modes);
  throw new ValidationError(
    `${basisFile} holds ${all.length} modes, too few for calibration.skippedModes and calibration.modes`,
  );
}
