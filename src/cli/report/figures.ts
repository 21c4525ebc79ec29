// The paper's figures: a score against a condition of the sky, and one panel for each set of conditions.
import * as Plot from '@observablehq/plot';
import type { StoredResult } from '../../experiments/index.js';
import { type Conditions, quantityOf, showConditions, type Sweep } from './conditions.js';
import { type Contrast, CONTRAST_BAND } from './contrast.js';
import { type Markup, markup } from './markup.js';
import { draw, drawWithLegend, legend, lineOf, logAxis, markerOf } from './plot.js';
import { distinct } from './settings.js';
import { type Cell, type Placed, type Spread, spreadOf } from './summary.js';

export const PAGE_WIDTH = 1040;
const MARGINS = { marginLeft: 64, marginBottom: 42 };
const STREHL_AXIS = { label: 'Strehl ratio', domain: [0, 1] };
const SHADE = '#eeeeee';

const curvesOf = (items: Placed[]) => distinct(items.map(({ curve }) => curve));

export const along = <Item extends Placed>({ points }: Sweep, items: Item[]): Item[] =>
  items.filter(({ conditions }) => points.includes(conditions));

function againstCondition(sweep: Sweep, scores: (Placed & Spread)[], y: Plot.ScaleOptions): Markup {
  const x = ({ conditions }: Placed): number => conditions[sweep.key];
  const marks = [...Map.groupBy(scores, ({ curve }) => curve)].flatMap(([{ stroke }, own]) => [
    Plot.ruleX(own, { x, y1: 'min', y2: 'max', stroke: stroke.colour }),
    Plot.line(own, { x, y: 'mean', ...lineOf(stroke) }),
    Plot.dot(own, { x, y: 'mean', ...markerOf(stroke) }),
  ]);
  const fixed = showConditions(sweep.fixed);
  return drawWithLegend(`${y.label} against a condition of the sky`, curvesOf(scores), {
    ...MARGINS,
    grid: true,
    x: {
      label: `${quantityOf(sweep.key).axis}${fixed && `, at ${fixed}`}`,
      labelAnchor: 'center',
      labelArrow: false,
      ticks: sweep.points.map((point) => point[sweep.key]),
      tickFormat: String,
      inset: 14,
    },
    y: { ...y, labelArrow: false },
    marks,
  });
}

export function strehlAgainst(sweep: Sweep, cells: Cell[]): Markup {
  const scores = along(sweep, cells).map((cell) => ({ ...cell, ...cell.strehl }));
  return againstCondition(sweep, scores, STREHL_AXIS);
}

/** Behind the coronagraph. */
export function contrastAgainst(sweep: Sweep, contrasts: Contrast[]): Markup {
  const scores = along(sweep, contrasts).flatMap((one) => (one.camera === 'psf' ? [] : { ...one, ...one.inBand }));
  const axis = logAxis(scores.flatMap(({ min, max }) => [min, max]).filter((value) => value > 0));
  return againstCondition(sweep, scores, { ...axis, label: `Contrast from ${CONTRAST_BAND.join(' to ')} λ/D` });
}

/** All have the same axes, and one legend. */
function panels<Item extends Placed>(
  points: Conditions[],
  items: Item[],
  { x, y }: Record<'x' | 'y', Plot.ScaleOptions>,
  marksOf: (own: Item[]) => Plot.Markish[],
): Markup {
  const across = points.length > 4 || points.length === 3 ? 3 : 2;
  const figures = points.map((point) =>
    draw(`${y.label} against ${x.label}`, {
      ...MARGINS,
      width: Math.floor(PAGE_WIDTH / across),
      height: 320,
      marginTop: 44,
      grid: true,
      x: { ...x, labelAnchor: 'center', labelArrow: false },
      y: { ...y, labelArrow: false },
      marks: [
        ...marksOf(items.filter(({ conditions }) => conditions === point)),
        Plot.text([showConditions(point)], { frameAnchor: 'top', dy: -20, fontWeight: 'bold' }),
        Plot.frame({ strokeOpacity: 0.3 }),
      ],
    }),
  );
  return markup`${legend(curvesOf(items), PAGE_WIDTH)}<div class="panels">${figures}</div>`;
}

/** `valuesOf` gives a run's values up to its last episode, so any more than it has come before episode 1. */
function byEpisode(
  points: Conditions[],
  cells: Cell[],
  y: Plot.ScaleOptions,
  valuesOf: (run: StoredResult) => number[],
): Markup {
  const curves = cells.map((cell) => {
    const values = cell.runs.map(valuesOf);
    const first = 1 + cell.runs[0].episodes.length - values[0].length;
    const steps = values[0].map((_, index) => ({ x: first + index, ...spreadOf(values.map((own) => own[index])) }));
    return { ...cell, steps };
  });
  const first = Math.min(...curves.map(({ steps }) => steps[0].x));
  const last = Math.max(2, ...curves.map(({ steps }) => steps.at(-1)!.x));
  const x = { label: 'Episode', domain: [first, last], ticks: Math.min(6, last - first), tickFormat: 'd' };
  return panels(points, curves, { x, y }, (own) => [
    first < 1 ? Plot.rectX([first], { x1: first, x2: 0.5, fill: SHADE }) : null,
    ...own.map(({ steps, curve }) =>
      Plot.areaY(steps, { x: 'x', y1: 'min', y2: 'max', fill: curve.stroke.colour, fillOpacity: 0.12 }),
    ),
    ...own.flatMap(({ steps, curve }) => [
      Plot.line(steps, { x: 'x', y: 'mean', ...lineOf(curve.stroke) }),
      // It shows where a shorter run ends, and a run of one episode at all.
      Plot.dot(steps.slice(-1), { x: 'x', y: 'mean', ...markerOf(curve.stroke) }),
    ]),
  ]);
}

export const strehlByEpisode = (points: Conditions[], cells: Cell[]): Markup =>
  byEpisode(points, cells, STREHL_AXIS, ({ warmUpStrehls = [], episodes }) => [
    ...warmUpStrehls,
    ...episodes.map(({ strehl }) => strehl),
  ]);

export function rewardByEpisode(points: Conditions[], cells: Cell[]): Markup {
  const rewardsOf = ({ episodes }: StoredResult): number[] => episodes.map(({ reward }) => reward);
  const axis = logAxis(cells.flatMap(({ runs }) => runs.flatMap(rewardsOf)).filter((reward) => reward < 0));
  return byEpisode(points, cells, { ...axis, label: 'Reward (nm²)' }, rewardsOf);
}

export function contrastBySeparation(points: Conditions[], contrasts: Contrast[]): Markup {
  // An ideal coronagraph leaves nothing on the axis, which a logarithmic scale cannot show.
  const offAxis = contrasts.map((one) => ({
    ...one,
    profile: one.profile.slice(1).filter(({ contrast }) => contrast > 0),
  }));
  const rings = offAxis.flatMap(({ profile }) => profile);
  const farthest = rings.reduce<number>((most, { separation }) => Math.max(most, separation), CONTRAST_BAND[1]);
  const x = { label: 'Separation (λ/D)', domain: [0, farthest], ticks: 5 };
  const y = { ...logAxis(rings.map(({ contrast }) => contrast)), label: 'Contrast' };
  return panels(points, offAxis, { x, y }, (own) => [
    Plot.rectX([CONTRAST_BAND], { x1: CONTRAST_BAND[0], x2: CONTRAST_BAND[1], fill: SHADE }),
    ...own.map(({ profile, curve }) => Plot.line(profile, { x: 'separation', y: 'contrast', ...lineOf(curve.stroke) })),
  ]);
}
