// The one reader of the arrays that users bring. A container is known by its content, since an upload has no name.
import { gunzipSync } from 'node:zlib';
import { unzipSync } from 'fflate';
import { reasonOf } from '../errors.js';
import { readFits } from './fits.js';
import type { Header } from './fits-units.js';
import { FormatError } from './format-error.js';
import { isNpy, readNpy } from './npy.js';
import { isSafetensors, readSafetensors } from './safetensors.js';
import { readTextTable, type TextTable } from './text-table.js';
import { unitOf } from './units.js';

/** Slowest axis first. Its name, if it has one, is the card `EXTNAME`. */
export type UserArray = TextTable;

const MAX_UNPACKED_BYTES = 2 ** 29;
const MAX_TEXT_BYTES = 2 ** 28;
const OVER_LIMIT = `unpacked, it is over the limit of ${MAX_UNPACKED_BYTES / 2 ** 20} MiB`;
const CARDS: Record<string, string | undefined> = { BUNIT: 'BUNIT', UNIT: 'BUNIT', UNITS: 'BUNIT', PITCH: 'PITCH' };

const FROM_TORCH =
  'this is a pickle, as torch.save writes, and opening one can run its code; save it as safetensors, or convert it with: ' +
  `python -c "import sys, numpy, torch; d = torch.load(sys.argv[1], 'cpu', weights_only=True); numpy.savez(sys.argv[1] + '.npz', **{k: v.detach().float() for k, v in (d if isinstance(d, dict) else {'array': d}).items()})" FILE`;
const FROM_MATLAB =
  'this is a MATLAB file; convert it with: ' +
  `python -c "import sys, numpy, scipy.io; numpy.savez(sys.argv[1] + '.npz', **{k: v for k, v in scipy.io.loadmat(sys.argv[1]).items() if k[0] != '_'})" FILE`;

const bufferOf = (file: Uint8Array): Buffer => Buffer.from(file.buffer, file.byteOffset, file.byteLength);
const begins = (file: Uint8Array, magic: string): boolean =>
  bufferOf(file).toString('latin1', 0, magic.length) === magic;
const isPickle = (file: Uint8Array): boolean => file[0] === 0x80 && file[1] >= 2 && file[1] <= 5;

/** Whether it is one of the containers that hold named tensors, or would if it were converted. */
export const holdsTensors = (file: Uint8Array): boolean => isSafetensors(file) || begins(file, 'PK') || isPickle(file);

/** Any other file is given back as it is. */
export function gunzipped(file: Uint8Array): Uint8Array {
  if (!begins(file, '\x1f\x8b\x08')) return file;
  try {
    return gunzipSync(file, { maxOutputLength: MAX_UNPACKED_BYTES });
  } catch (error) {
    throw new FormatError(
      error instanceof RangeError ? OVER_LIMIT : `its gzip data are damaged: ${(error as Error).message}`,
    );
  }
}

function unzipped(file: Uint8Array): Record<string, Uint8Array> {
  let bytes = 0;
  try {
    return unzipSync(file, {
      filter({ name, size, originalSize }) {
        if (name.endsWith('data.pkl')) throw new FormatError(FROM_TORCH);
        if ((bytes += Math.max(size, originalSize)) > MAX_UNPACKED_BYTES) throw new FormatError(OVER_LIMIT);
        return name.endsWith('.npy');
      },
    });
  } catch (error) {
    throw error instanceof FormatError ? error : new FormatError(`its zip data are damaged: ${reasonOf(error)}`);
  }
}

/** Members such as `unit` and `pitch` stand for the cards of a FITS header. */
function readNpz(file: Uint8Array): UserArray[] {
  const [cards, arrays]: [Header, UserArray[]] = [{}, []];
  for (const [path, bytes] of Object.entries(unzipped(file))) {
    const [EXTNAME, member] = [path.slice(0, -'.npy'.length), readNpy(bufferOf(bytes))];
    const card = CARDS[EXTNAME.toUpperCase()];
    if (card) cards[card] = typeof member === 'object' ? member.data[0] : (member ?? 'not text');
    else if (typeof member === 'object') arrays.push({ ...member, header: { EXTNAME } });
  }
  return arrays.map((array) => ({ ...array, header: { ...cards, ...array.header } }));
}

function textIn(file: Uint8Array): string {
  if (file.length > MAX_TEXT_BYTES) throw new FormatError('it is too large for a text table; save it as .npy or FITS');
  const text = new TextDecoder(begins(file, '\xff\xfe') ? 'utf-16le' : 'utf-8').decode(file);
  if (text.includes('\0')) throw new FormatError('this is not FITS, .npy, .npz, safetensors or a text table');
  return text;
}

/** All that it holds of real numbers. */
export function readArrays(packed: Uint8Array): UserArray[] {
  const file = bufferOf(gunzipped(packed));
  if (begins(file, 'SIMPLE  =')) {
    const images = readFits(file);
    // A unit is often stated once, in an empty primary header.
    const shared = images[0].data.length === 0 ? images[0].header : {};
    return images.map((image) => {
      const [BUNIT, { PITCH }] = [unitOf(image.header) || unitOf(shared), shared];
      return { ...image, header: { ...(BUNIT && { BUNIT }), ...(PITCH && { PITCH }), ...image.header } };
    });
  }
  if (isNpy(file)) return [readNpy(file)].filter((array) => typeof array === 'object');
  if (isSafetensors(file))
    return Object.entries(readSafetensors(file).tensors).map(([EXTNAME, tensor]) => ({
      ...tensor,
      header: { EXTNAME },
    }));
  if (begins(file, 'PK\x03\x04')) return readNpz(file);
  if (isPickle(file)) throw new FormatError(FROM_TORCH);
  if (begins(file, 'MATLAB 5')) throw new FormatError(FROM_MATLAB);
  return [readTextTable(textIn(file))];
}

/** The file's only array, or else the one with one of these names. Without names, the first of a FITS file's. */
export function readArray(file: Uint8Array, ...names: string[]): UserArray {
  const arrays = readArrays(file).filter(({ shape, data }) => shape.length > 0 && data.length > 0);
  if (arrays.length === 0)
    throw new FormatError('it holds no image or array of real numbers; save one with astype("float32")');
  const nameOf = ({ header }: UserArray): string => String(header.EXTNAME ?? 'unnamed');
  const named = arrays.find((array) => names.includes(nameOf(array).toUpperCase()));
  if (named || arrays.length === 1 || (names.length === 0 && 'BITPIX' in arrays[0].header)) return named ?? arrays[0];
  throw new FormatError(
    `it holds ${arrays.length} arrays (${arrays.slice(0, 8).map(nameOf).join(', ')}); save just one${names.length > 0 ? `, or name it ${names[0]}` : ''}`,
  );
}
