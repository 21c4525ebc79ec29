// FITS binary tables of doubles, 64-bit integers, text and lists of doubles.
import { encodeHeader, type Header, type HeaderValue, padding } from './fits-units.js';
import { FormatError } from './format-error.js';

const NULL_INTEGER = -32_768;

export interface Column {
  name: string;
  /** `QD` is a list of any length, and `12A` is text of up to 12 characters. */
  format: 'D' | 'K' | 'QD' | `${number}A`;
  unit?: string;
}

/** A missing cell is written as its column's null. */
export type Row = Partial<Record<string, number | string | Float64Array>>;

const widthOf = ({ format }: Column): number => (format.endsWith('A') ? parseInt(format) : format === 'QD' ? 16 : 8);
export const rowBytes = (columns: Column[]): number => columns.reduce((sum, column) => sum + widthOf(column), 0);

export function encodeTableHeader(
  name: string,
  columns: Column[],
  rows: number,
  heap = { bytes: 0, longest: 0 },
): Buffer {
  const described = columns.flatMap((column, index) => {
    const cards = {
      TTYPE: column.name,
      // The length is optional in FITS, but aotpy needs it.
      TFORM: column.format === 'QD' ? `QD(${heap.longest})` : column.format,
      TUNIT: column.unit,
      TNULL: column.format === 'K' ? NULL_INTEGER : undefined,
    };
    return Object.entries(cards).flatMap(([key, value]): [string, HeaderValue][] =>
      value === undefined ? [] : [[`${key}${index + 1}`, value]],
    );
  });
  const cards = { PCOUNT: heap.bytes, TFIELDS: columns.length, ...Object.fromEntries(described), EXTNAME: name };
  return encodeHeader('BINTABLE', [rows, rowBytes(columns)], cards);
}

export function encodeTable(name: string, columns: Column[], rows: Row[]): Buffer[] {
  const body = Buffer.alloc(rows.length * rowBytes(columns));
  const heap: Buffer[] = [];
  let [offset, heapBytes] = [0, 0];
  for (const row of rows) {
    for (const column of columns) {
      const value = row[column.name];
      if (column.format === 'D') body.writeDoubleBE(Number(value), offset);
      else if (column.format === 'K') body.writeBigInt64BE(BigInt(Number(value ?? NULL_INTEGER)), offset);
      else if (typeof value === 'string') body.write(value, offset, widthOf(column), 'latin1');
      else if (value instanceof Float64Array) {
        body.writeBigInt64BE(BigInt(value.length), offset);
        body.writeBigInt64BE(BigInt(heapBytes), offset + 8);
        heap.push(Buffer.copyBytesFrom(value).swap64());
        heapBytes += value.byteLength;
      }
      offset += widthOf(column);
    }
  }
  const longest = Math.max(0, ...heap.map(({ length }) => length / 8));
  return [
    encodeTableHeader(name, columns, rows.length, { bytes: heapBytes, longest }),
    body,
    ...heap,
    padding(body.length + heapBytes),
  ];
}

/** Reads whole rows of a table that has just these columns, none of them a list. */
export function decodeRows(header: Header, columns: Column[], bytes: Buffer): Row[] {
  const width = rowBytes(columns);
  const fits = columns.every(
    ({ name, format }, index) => header[`TTYPE${index + 1}`] === name && header[`TFORM${index + 1}`] === format,
  );
  if (!fits || header.NAXIS1 !== width)
    throw new FormatError(`table ${header.EXTNAME} has other columns than expected`);
  let end = 0;
  const cell = (column: Column): Row[string] => {
    const start = end;
    end += widthOf(column);
    if (column.format === 'D') return bytes.readDoubleBE(start);
    return column.format === 'K'
      ? Number(bytes.readBigInt64BE(start))
      : bytes.toString('latin1', start, end).split('\0')[0];
  };
  return Array.from({ length: bytes.length / width }, () =>
    Object.fromEntries(columns.map((column) => [column.name, cell(column)])),
  );
}
