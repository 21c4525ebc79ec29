// A table of numbers as NumPy, pandas, MATLAB, a spreadsheet or a person writes it.
import { dsvFormat } from 'd3-dsv';
import type { FitsImage } from './fits.js';
import type { Header } from './fits-units.js';
import { FormatError } from './format-error.js';
import { unitNamedIn } from './units.js';

export interface TextTable extends FitsImage {
  /** The heading of each column, where the file has them. */
  columns?: string[];
}

interface Line {
  number: number;
  text: string;
}

const COMMENT = /^\s*(#|%|\/\/)+\s*/;
const TRAILING_COMMENT = /\s+(#|\/\/).*/;
const CARD = /^(b?units?|pitch)\s*[=:]\s*'?([^',;\t]+)/i;
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const BLANK = /^([+-]?nan|#?n\/?a|null|none|)$/i;
const WORDS = new Map(Object.entries({ true: 1, false: 0, inf: Infinity, '-inf': -Infinity }));
// Heads a first column that only says which row this is.
const ROW_LABEL = /^(|unnamed.*|(index|id|no|number|act|actuator|channel|mode|frame|t|time)([\s_([.].*)?)$/i;

function numberIn(cell: string): number | undefined {
  if (DECIMAL.test(cell)) return Number(cell);
  // A decimal comma, Fortran's exponent, or a typeset minus.
  const plain = cell.replace(',', '.').replace(/d/i, 'e').replace('−', '-');
  if (DECIMAL.test(plain)) return Number(plain);
  return BLANK.test(cell) ? NaN : WORDS.get(cell.toLowerCase());
}

/** Commas part the cells only where nothing else does, since they may be decimal. */
function splitterFor(sample: string): (text: string) => string[] {
  const delimiter = [';', '|', '\t', ','].find((mark) => sample.includes(mark));
  if (!delimiter || (delimiter === ',' && /\d +[+-]?\d/.test(sample))) return (text) => text.trim().split(/\s+/);
  const format = dsvFormat(delimiter);
  return (text) => format.parseRows(text)[0].map((cell) => cell.trim());
}

function cardsIn(titles: string[]): Header {
  const cards = titles.map((title) => CARD.exec(title)).filter((card) => card !== null);
  const units = new Set(titles.flatMap((title) => unitNamedIn(title)));
  if (units.size > 1) throw new FormatError(`its heading names ${[...units].join(' and ')}; give all in one unit`);
  const header = Object.fromEntries([
    ...[...units].map((unit) => ['BUNIT', unit]),
    ...cards.map(([, key, value]) => [/unit/i.test(key) ? 'BUNIT' : 'PITCH', value.trim()]),
  ]) as Header;
  // A surface is half of its wavefront, or another share at an angle, so the unit alone would mislead.
  const isSurface =
    header.BUNIT && titles.some((title) => /surface/i.test(title)) && !/surface/i.test(String(header.BUNIT));
  return isSurface ? { ...header, BUNIT: `${header.BUNIT} surface` } : header;
}

function valuesOf({ number }: Line, cells: string[], width: number): number[] {
  if (cells.length !== width)
    throw new FormatError(`line ${number} has ${cells.length} values, and the first row of numbers has ${width}`);
  return cells.map((cell) => {
    const value = numberIn(cell);
    if (value !== undefined) return value;
    throw new FormatError(`line ${number} holds ${JSON.stringify(cell.slice(0, 30))}, which is not a number`);
  });
}

/** pandas heads unnamed columns with their numbers. */
function isNumberedHeading([first, ...rest]: string[][]): boolean {
  const hasLabels = ROW_LABEL.test(first.at(0) ?? '');
  const names = first.slice(Number(hasLabels));
  if (names.length < 2 || names.some((name, column) => name !== String(column))) return false;
  // A row of a numbered map could look the same, but has no labels or fractions under it.
  return hasLabels
    ? rest.every(([label]) => label !== '')
    : names.length > 2 && rest.flat().some((cell) => /[.,]/.test(cell));
}

export function readTextTable(text: string): TextTable {
  const lines = text
    .normalize('NFKC')
    .split(/\r\n?|\n/)
    .map((line, index) => ({ number: index + 1, text: COMMENT.test(line) ? line : line.replace(TRAILING_COMMENT, '') }))
    .filter((line) => /[^\s,;"]/.test(line.text));
  const isComment = (line: Line): boolean => COMMENT.test(line.text) && !line.text.startsWith('#N/A');
  const split = splitterFor(lines.findLast((line) => !isComment(line))?.text ?? '');
  // A row with a slip in it is still a row, and is refused as one.
  const isRow = (line: Line): boolean => {
    const values = split(line.text).filter(Boolean).map(numberIn);
    return !isComment(line) && 2 * values.filter((value) => value !== undefined).length >= Math.max(1, values.length);
  };
  const start = lines.findIndex(isRow);
  if (start < 0) throw new FormatError('it holds no row of numbers, and is not FITS, .npy or .npz');

  const titles = lines.slice(0, start).map((line) => line.text.replace(COMMENT, ''));
  const body = lines.slice(start).filter((line) => !isComment(line));
  let cells = body.map((line) => split(line.text));
  while (cells.every((row) => row.at(-1) === '')) cells = cells.map((row) => row.slice(0, -1));
  const isNumbered = isNumberedHeading(cells);
  if (isNumbered) body.shift();
  const heading = isNumbered ? cells.shift() : titles.at(-1) ? split(titles.at(-1)!) : undefined;
  const width = cells[0].length;
  let rows = cells.map((row, index) => valuesOf(body[index], row, width));
  let columns = heading?.length === width ? heading : undefined;
  if (columns && width > 1 && ROW_LABEL.test(columns[0]) && new Set(rows.map(([label]) => label)).size === rows.length)
    [rows, columns] = [rows.toSorted((a, b) => a[0] - b[0]).map((row) => row.slice(1)), columns.slice(1)];
  const shape = [rows.length, rows[0].length];
  const data = new Float32Array(shape[0] * shape[1]);
  rows.forEach((row, index) => data.set(row, index * shape[1]));
  return { header: cardsIn(titles), shape, data, columns };
}
