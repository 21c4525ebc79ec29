// The skeleton of a FITS file (standard 4.0): headers of 80-byte cards and data, each padded to whole blocks.
import { FormatError } from './format-error.js';

const BLOCK = 2880;
const CARD = 80;
const WIDTHS = [8, 16, 32, 64, -32, -64];

export type HeaderValue = string | number | boolean;
export type Header = Record<string, HeaderValue>;

export interface FitsUnit {
  header: Header;
  /** Slowest axis first. Empty for a unit without data. */
  shape: number[];
  /** Offset of the data in the file. */
  start: number;
}

/** Gives fewer bytes at the end of the file. */
export type ReadBytes = (offset: number, length: number) => Buffer;

const paddingAfter = (bytes: number): number => (BLOCK - (bytes % BLOCK)) % BLOCK;
export const valuesIn = (shape: number[]): number =>
  shape.reduce((size, extent) => size * extent, shape.length > 0 ? 1 : 0);
export const bytesPerValue = (header: Header): number => Math.abs(Number(header.BITPIX)) / 8;

function parseValue(field: string): HeaderValue {
  const quoted = /^\s*'((?:[^']|'')*)'/.exec(field);
  if (quoted) return quoted[1].replaceAll("''", "'").trimEnd();
  const bare = field.split('/')[0].trim();
  return bare === 'T' || bare === 'F' ? bare === 'T' : Number(bare.replace(/d/i, 'E') || NaN);
}

function readHeader(read: ReadBytes, start: number): { header: Header; end: number } {
  const cards = new Map<string, HeaderValue>();
  for (let end = start + BLOCK; ; end += BLOCK) {
    const block = read(end - BLOCK, BLOCK).toString('latin1');
    if (block.length < BLOCK) throw new FormatError('the FITS header is cut short');
    for (let offset = 0; offset < BLOCK; offset += CARD) {
      const key = block.slice(offset, offset + 8).trimEnd();
      if (key === 'END') return { header: Object.fromEntries(cards), end };
      if (block.startsWith('= ', offset + 8)) cards.set(key, parseValue(block.slice(offset + 10, offset + CARD)));
    }
  }
}

function countIn(header: Header, key: string, limit = Number.MAX_SAFE_INTEGER): number {
  const value = header[key];
  if (typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= limit) return value;
  throw new FormatError(`the FITS header has no valid ${key}`);
}

/** Reads only the headers, so the file may be larger than memory. */
export function scanFits(read: ReadBytes, size: number): FitsUnit[] {
  if (read(0, 2).toString('hex') === '1f8b') throw new FormatError('this is compressed; gunzip it first');
  if (read(0, 9).toString('latin1') !== 'SIMPLE  =') throw new FormatError('this is not a FITS file');
  const units: FitsUnit[] = [];
  // The standard allows other blocks, such as a tape's zeros, after the last unit.
  for (let offset = 0; offset === 0 || read(offset, 1).toString('latin1') === 'X';) {
    const { header, end: start } = readHeader(read, offset);
    if (!WIDTHS.includes(header.BITPIX as number)) throw new FormatError('the FITS header has no valid BITPIX');
    const axes = countIn(header, 'NAXIS', 999);
    const shape = Array.from({ length: axes }, (_, axis) => countIn(header, `NAXIS${axes - axis}`));
    if (header.GROUPS === true) throw new FormatError('it holds random groups, not images');
    const bytes = bytesPerValue(header) * (valuesIn(shape) + (offset > 0 ? countIn(header, 'PCOUNT') : 0));
    if (!(start + bytes <= size)) throw new FormatError('the FITS data are cut short');
    units.push({ header, shape, start });
    offset = start + bytes + paddingAfter(bytes);
  }
  return units;
}

function formatCard([key, value]: [string, HeaderValue]): string {
  const text =
    typeof value === 'string'
      ? `'${value.replaceAll("'", "''").padEnd(8)}'`
      : (typeof value === 'boolean' ? (value ? 'T' : 'F') : String(value).toUpperCase()).padStart(20);
  const card = `${key.padEnd(8)}= ${text}`;
  const isNumberless = typeof value === 'number' && !Number.isFinite(value);
  if (isNumberless || !/^[A-Z0-9_-]{1,8}$/.test(key) || !/^[ -~]{0,80}$/.test(card))
    throw new FormatError(`${key} does not fit a FITS card`);
  return card.padEnd(CARD);
}

export function encodeHeader(kind: 'PRIMARY' | 'IMAGE' | 'BINTABLE', shape: number[], cards: Header): Buffer {
  const all = Object.entries<HeaderValue>({
    ...(kind === 'PRIMARY' ? { SIMPLE: true } : { XTENSION: kind }),
    BITPIX: kind === 'BINTABLE' ? 8 : -32,
    NAXIS: shape.length,
    ...Object.fromEntries(shape.toReversed().map((extent, axis) => [`NAXIS${axis + 1}`, extent])),
    ...(kind === 'PRIMARY' ? { EXTEND: true } : { PCOUNT: 0, GCOUNT: 1 }),
    ...cards,
  });
  const text = `${all.map(formatCard).join('')}END`;
  return Buffer.from(text.padEnd(text.length + paddingAfter(text.length)), 'latin1');
}

export const padding = (bytes: number): Buffer => Buffer.alloc(paddingAfter(bytes));
