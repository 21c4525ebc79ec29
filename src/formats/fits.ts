// FITS images (standard 4.0): a primary array and IMAGE extensions. Tables are passed over.
import { FormatError } from './format-error.js';

const BLOCK = 2880;
const CARD = 80;

export type HeaderValue = string | number | boolean;

export interface FitsImage {
  header: Record<string, HeaderValue>;
  /** Slowest axis first. Empty for a unit without data. */
  shape: number[];
  data: Float32Array;
}

const padded = (bytes: number): number => Math.ceil(bytes / BLOCK) * BLOCK;
const product = (shape: number[]): number => shape.reduce((size, extent) => size * extent, shape.length > 0 ? 1 : 0);

const READERS: Record<number, ((view: DataView, offset: number) => number) | undefined> = {
  8: (view, offset) => view.getUint8(offset),
  16: (view, offset) => view.getInt16(offset),
  32: (view, offset) => view.getInt32(offset),
  64: (view, offset) => Number(view.getBigInt64(offset)),
  [-32]: (view, offset) => view.getFloat32(offset),
  [-64]: (view, offset) => view.getFloat64(offset),
};

function parseValue(field: string): HeaderValue {
  const quoted = /^\s*'((?:[^']|'')*)'/.exec(field);
  if (quoted) return quoted[1].replaceAll("''", "'").trimEnd();
  const bare = field.split('/')[0].trim();
  return bare === 'T' || bare === 'F' ? bare === 'T' : Number(bare.replace('D', 'E') || NaN);
}

function readHeader(bytes: Buffer, start: number): { header: FitsImage['header']; end: number } {
  const cards: [string, HeaderValue][] = [];
  for (let offset = start; offset + CARD <= bytes.length; offset += CARD) {
    const card = bytes.toString('latin1', offset, offset + CARD);
    const key = card.slice(0, 8).trimEnd();
    if (key === 'END') return { header: Object.fromEntries(cards), end: padded(offset + CARD) };
    if (card.slice(8, 10) === '= ') cards.push([key, parseValue(card.slice(10))]);
  }
  throw new FormatError('the FITS header is cut short');
}

function countIn(header: FitsImage['header'], key: string, limit = Number.MAX_SAFE_INTEGER): number {
  const value = header[key];
  if (typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= limit) return value;
  throw new FormatError(`the FITS header has no valid ${key}`);
}

export function readFits(file: Uint8Array): FitsImage[] {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.byteLength);
  if (bytes.toString('latin1', 0, 9) !== 'SIMPLE  =') throw new FormatError('this is not a FITS file');
  const view = new DataView(file.buffer, file.byteOffset, file.byteLength);
  const images: FitsImage[] = [];
  for (let offset = 0; offset < bytes.length;) {
    const { header, end } = readHeader(bytes, offset);
    const read = READERS[Number(header.BITPIX)];
    if (!read) throw new FormatError('the FITS header has no valid BITPIX');
    const width = Math.abs(Number(header.BITPIX)) / 8;
    const axes = countIn(header, 'NAXIS', 999);
    const shape = Array.from({ length: axes }, (_, axis) => countIn(header, `NAXIS${axes - axis}`));
    const dataBytes = width * (product(shape) + (offset > 0 ? countIn(header, 'PCOUNT') : 0));
    if (!(end + dataBytes <= bytes.length)) throw new FormatError('the FITS data are cut short');
    if (offset === 0 || header.XTENSION === 'IMAGE') {
      const [scale, zero] = [Number(header.BSCALE ?? 1), Number(header.BZERO ?? 0)];
      const data = new Float32Array(product(shape));
      for (let index = 0; index < data.length; index++) {
        const stored = read(view, end + index * width);
        data[index] = stored === header.BLANK ? NaN : zero === 0 ? scale * stored : zero + scale * stored;
      }
      images.push({ header, shape, data });
    }
    offset = end + padded(dataBytes);
  }
  return images;
}

function formatCard([key, value]: [string, HeaderValue]): string {
  const text =
    typeof value === 'string'
      ? `'${value.replaceAll("'", "''").padEnd(8)}'`
      : (typeof value === 'boolean' ? (value ? 'T' : 'F') : String(value).toUpperCase()).padStart(20);
  const card = `${key.padEnd(8)}= ${text}`;
  if (!/^[A-Z0-9_-]{1,8}$/.test(key) || !/^[ -~]{0,80}$/.test(card))
    throw new FormatError(`${key} does not fit a FITS card`);
  return card.padEnd(CARD);
}

/** The first image is the primary array. Name the others with `EXTNAME`. */
export function writeFits(images: FitsImage[]): Uint8Array {
  const units = images.flatMap(({ header, shape, data }, index) => {
    const cards = Object.entries<HeaderValue>({
      ...(index === 0 ? { SIMPLE: true } : { XTENSION: 'IMAGE' }),
      BITPIX: -32,
      NAXIS: shape.length,
      ...Object.fromEntries(shape.toReversed().map((extent, axis) => [`NAXIS${axis + 1}`, extent])),
      ...(index === 0 ? { EXTEND: true } : { PCOUNT: 0, GCOUNT: 1 }),
      ...header,
    });
    const text = `${cards.map(formatCard).join('')}END`;
    const body = Buffer.alloc(padded(data.byteLength));
    body.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    return [Buffer.from(text.padEnd(padded(text.length)), 'latin1'), body.swap32()];
  });
  return Buffer.concat(units);
}
