// The page's tables: a row for each series, and a column for each set of conditions.
import { type Conditions, showConditions, without } from './conditions.js';
import type { Contrast } from './contrast.js';
import { type Content, type Markup, markup } from './markup.js';
import { printable, showValue } from './settings.js';
import type { Cell, Curve, Placed, Spread } from './summary.js';

// More would not fit the page.
const MAX_COLUMNS = 5;
const MAX_LISTED_SERIES = 3;

const table = (head: Content[], rows: Markup[], kind = 'numbers'): Markup =>
  markup`<div class="table"><table class="${kind}"><thead><tr>${head.map((title) => markup`<th scope="col">${title}</th>`)}</tr></thead>
    <tbody>${rows}</tbody></table></div>`;

/** The headings leave out what is `fixed`. */
export function seriesTable<Item extends Placed>(
  { points, fixed = {} }: { points: Conditions[]; fixed?: Conditions },
  items: Item[],
  show: (item: Item) => Content,
): Markup[] {
  const perTable = Math.ceil(points.length / Math.ceil(points.length / MAX_COLUMNS));
  const heading = (point: Conditions): string => showConditions(without(point, Object.keys(fixed)));
  return Array.from(Map.groupBy(points, (_, index) => Math.floor(index / perTable)).values(), (columns) => {
    const shown = items.filter(({ conditions }) => columns.includes(conditions));
    const rows = Array.from(
      Map.groupBy(shown, ({ curve }) => curve),
      ([{ label }, own]) => {
        const found = columns.map((point) => own.find(({ conditions }) => conditions === point));
        return markup`<tr><th scope="row">${label}</th>${found.map((item) => markup`<td>${item ? show(item) : '–'}</td>`)}</tr>`;
      },
    );
    return table(['', ...columns.map(heading)], rows);
  });
}

function showRange({ min, max }: Spread, seeds: number[], format: (value: number) => string): Markup {
  return markup`<small>${seeds.length > 1 ? `${format(min)} to ${format(max)} (${seeds.length})` : `seed ${seeds[0]}`}</small>`;
}

export const showStrehl = ({ strehl, seeds }: Cell): Markup =>
  markup`${strehl.mean.toFixed(3)} ${showRange(strehl, seeds, (value) => value.toFixed(3))}`;

export function showContrast({ curve, inBand, seeds, gain, reference }: Contrast): Markup {
  const ratio = reference === curve ? 'ref.' : gain && `${gain.toFixed(gain < 10 ? 2 : 0)}×`;
  const range = showRange(inBand, seeds, (value) => value.toExponential(2));
  return markup`${inBand.mean.toExponential(2)} ${ratio && markup`<b>${ratio}</b>`} ${range}`;
}

/** Each value of each key, with the series that have it. */
export function settingsTable(keys: string[], curves: Curve[]): Markup {
  const rows = keys.flatMap((key) => {
    const having = curves.filter(({ settings }) => key in settings);
    const values = [...Map.groupBy(having, ({ settings }) => settings[key])].sort(
      ([, a], [, b]) => a.length - b.length,
    );
    const head = markup`<th scope="row" rowspan="${values.length}"><code>${printable(key)}</code></th>`;
    return values.map(([value, own], index) => {
      const isRest = index === values.length - 1 && own.length > MAX_LISTED_SERIES;
      const others = having.length < curves.length ? 'All others that have it' : 'All others';
      const series = isRest ? others : own.map(({ label }) => markup`${label}<br>`);
      return markup`<tr>${index === 0 && head}<td title="${printable(value)}">${showValue(value)}</td><td>${series}</td></tr>`;
    });
  });
  return table(['Setting', 'Value', 'In'], rows, 'words');
}
