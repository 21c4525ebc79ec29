// The units of path that a file may state.
import type { Header } from './fits-units.js';
import { FormatError } from './format-error.js';

const NM_PER_UNIT = [
  [/^(nm|nanomet(er|re)s?)$/, 1],
  [/^([uµμ]m|microns?|micromet(er|re)s?)$/, 1e3],
  [/^(mm|millimet(er|re)s?)$/, 1e6],
  [/^(m|met(er|re)s?)$/, 1e9],
] as const;
// These leave a path what it is. "surface" would not.
const QUALIFIERS = /\b(opd|wavefront|wf|rms|of)\b|[()[\]]/g;
const IN_HEADING =
  /(?:[([_]|\b(?:in|[Uu]nits? (?:is|are)) )(nm|[uµμ]m|mm|m|microns?|(?:nano|micro|milli)?met(?:er|re)s?|rad|mas|arcsec|V|volts?)(?=[)\]\s,;."]|$)/g;
const LONGEST_HEADING = 1000;
// As in `wavelength (nm): 633`, whose unit is that number's own.
const NAMED_NUMBER = /[^,;:=]*[:=]\s*[-+.]?\d[^,;]*/g;

export const nmPer = (unit: string): number | undefined =>
  NM_PER_UNIT.find(([name]) => name.test(unit.toLowerCase().replace(QUALIFIERS, '').trim()))?.[1];

/** As in `tip_nm`, `stroke (um)` or `flat in nm`. */
export const unitNamedIn = (heading: string): string[] =>
  Array.from(heading.slice(0, LONGEST_HEADING).replace(NAMED_NUMBER, '').matchAll(IN_HEADING), ([, unit]) => unit);

export const unitOf = ({ BUNIT, UNIT, UNITS }: Header): string => String(BUNIT ?? UNIT ?? UNITS ?? '').trim();

/** The nm of wavefront in one unit of the file, or undefined if it states none. `plain` says what it is then taken in. */
export function statedNm(header: Header, plain: string): number | undefined {
  const unit = unitOf(header);
  if (/^(|none|1|dimensionless|normali[sz]ed|(command|dm)( units?)?)$/i.test(unit)) return undefined;
  const nm = nmPer(unit);
  if (nm) return nm;
  throw new FormatError(
    `its unit or BUNIT is ${JSON.stringify(unit)}, and a wavefront must be a path in nm, um or m; convert it, or state no unit if it is in ${plain}`,
  );
}
