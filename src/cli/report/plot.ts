// What the figures share: drawing to SVG that needs no script and no other file, a series' line, and the legend.
import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import { Markup, markup } from './markup.js';
import type { Stroke } from './strokes.js';
import type { Curve } from './summary.js';

const LEGEND_ROW = 20;
const SAMPLE_WIDTH = 44;
// Generous for a 12 px font, since there is none here to measure.
const LETTER_WIDTH = 6.6;
const SUPERSCRIPTS = '⁰¹²³⁴⁵⁶⁷⁸⁹';

export const lineOf = ({ colour, dash }: Stroke) =>
  ({ stroke: colour, strokeWidth: 1.8, strokeDasharray: dash, strokeLinecap: 'butt' }) as const;

export const markerOf = ({ colour, marker }: Stroke) => ({ fill: colour, symbol: marker, r: 3.8 });

export function draw(description: string, options: Plot.PlotOptions): Markup {
  const { document } = parseHTML('<html></html>');
  const svg = Plot.plot({
    document,
    ariaLabel: description,
    style: { fontSize: '12px', background: 'white', color: 'black' },
    ...options,
  });
  svg.setAttribute('xmlns', 'http://www.w3.org/2000/svg');
  svg.setAttribute('role', 'img');
  return new Markup(svg.outerHTML);
}

/** From one round number to another. The values are all of one sign. */
export function logAxis(values: number[]): Plot.ScaleOptions {
  const sizes = values.map(Math.abs).sort((a, b) => a - b);
  const [least, most] = [sizes.at(0) ?? 1, sizes.at(-1) ?? 1];
  const low = Math.floor(Math.log10(least));
  const decades = Math.max(1, Math.ceil(Math.log10(most)) - low);
  // Plot leaves the ticks of a denser axis without their labels.
  const multiples = decades <= 2 ? [1, 2, 5] : decades === 3 ? [1, 3] : [1];
  const round = Array.from({ length: decades + 2 }, (_, step) =>
    multiples.map((by) => Number(`${by}e${low + step}`)),
  ).flat();
  const first = Math.max(
    0,
    round.findLastIndex((tick) => tick <= least),
  );
  const last = Math.max(
    first + 1,
    round.findIndex((tick) => tick >= most),
  );
  const ticks = round.slice(first, last + 1).map((tick) => tick * Math.sign(values.at(0) ?? 1));
  const tickFormat = (tick: number): string => {
    const [digit, power] = Math.abs(tick).toExponential(0).replace('+', '').split('e');
    const raised = power.replace('-', '⁻').replaceAll(/\d/g, (figure) => SUPERSCRIPTS[Number(figure)]);
    return `${tick < 0 ? '−' : ''}${digit === '1' ? '' : `${digit}×`}10${raised}`;
  };
  return { type: 'log', domain: [ticks[0], ticks.at(-1)!].sort((a, b) => a - b), ticks, tickFormat };
}

/** Marks in a margin: each row is a piece of a series' line, with its marker and its label. */
function legendMarks(curves: Curve[], place: { left: number; top: number; rows: number; columnWidth: number }) {
  return curves.flatMap(({ label, stroke }, index): Plot.Markish[] => {
    const x = place.left + place.columnWidth * Math.floor(index / place.rows);
    const y = place.top + LEGEND_ROW * (index % place.rows);
    // A channel without a scale is in pixels.
    const at = (offset: number) => ({
      x: { value: () => x + offset, scale: null },
      y: { value: () => y, scale: null },
    });
    const ends = { ...at(0), x: { value: (offset: number) => x + offset, scale: null } };
    return [
      Plot.line([0, SAMPLE_WIDTH], { ...ends, ...lineOf(stroke) }),
      Plot.dot([label], { ...at(SAMPLE_WIDTH / 2), ...markerOf(stroke) }),
      Plot.text([label], { ...at(SAMPLE_WIDTH + 6), text: () => label, textAnchor: 'start' }),
    ];
  });
}

const legendWidth = (curves: Curve[]): number =>
  SAMPLE_WIDTH + 24 + Math.ceil(LETTER_WIDTH * Math.max(...curves.map(({ label }) => label.length)));

/** With the legend on its right, so that the figure stands alone. */
export function drawWithLegend(description: string, curves: Curve[], options: Plot.PlotOptions): Markup {
  const [width, marginTop, marginRight] = [620, 32, 16 + legendWidth(curves)];
  const place = { left: width + 16, top: marginTop + 6, rows: curves.length, columnWidth: 0 };
  return draw(description, {
    ...options,
    width: width + marginRight,
    height: Math.max(400, marginTop + LEGEND_ROW * curves.length),
    marginTop,
    marginRight,
    marks: [...options.marks!, ...legendMarks(curves, place)],
  });
}

/** By itself, in as many columns as fit. */
export function legend(curves: Curve[], pageWidth: number): Markup {
  const columnWidth = legendWidth(curves);
  const rows = Math.ceil(curves.length / Math.max(1, Math.floor(pageWidth / columnWidth)));
  const marks = legendMarks(curves, { left: 0, top: LEGEND_ROW / 2, rows, columnWidth });
  const size = { width: Math.max(pageWidth, columnWidth), height: LEGEND_ROW * rows };
  return markup`<div class="legend">${draw('Legend', { ...size, margin: 0, marks })}</div>`;
}
