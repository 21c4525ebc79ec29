// The paper's figures, each as SVG text that needs no script and no other file.
import * as Plot from '@observablehq/plot';
import { encode } from 'fast-png';
import { parseHTML } from 'linkedom';
import { mean } from '../../compute/index.js';
import { METHODS } from '../../experiments/index.js';
import { type Cell, type Contrast, CONTRAST_BAND, distinct, nameOf, type Series } from './summary.js';

// Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS = new Map(
  Object.entries({
    integrator: '#e69f00',
    po4ao: '#cc79a7',
    'pclb-linear': '#009e73',
    pclb: '#0072b2',
    ideal: '#777777',
    fitting: '#000000',
  }),
);
const SPARE_COLOURS = ['#882255', '#56b4e9', '#d55e00', '#999933'];
const colourOf = (series: Series): string =>
  COLOURS.get(series) ??
  SPARE_COLOURS.at(METHODS.filter((name) => !COLOURS.has(name)).indexOf(series) % SPARE_COLOURS.length)!;
const PSF_COLOURS = { type: 'log', domain: [1e-5, 1], scheme: 'inferno', clamp: true } satisfies Plot.ScaleOptions;
const PAGE_WIDTH = 1040;
const LEGEND_ROW = 20;

const isCeiling = (series: Series): boolean => series === 'ideal' || series === 'fitting';
const stroked = (series: Series) => ({
  stroke: colourOf(series),
  strokeWidth: 1.8,
  strokeDasharray: isCeiling(series) ? '5 3' : undefined,
});

function draw(description: string, options: Plot.PlotOptions): string {
  const { document } = parseHTML('<html></html>');
  const svg = Plot.plot({
    document,
    ariaLabel: description,
    style: { fontSize: '12px', background: 'white', color: 'black' },
    ...options,
  });
  svg.setAttribute('xmlns', 'http://www.w3.org/2000/svg');
  svg.setAttribute('role', 'img');
  return svg.outerHTML;
}

/** One panel for each r0, side by side. */
function panels(seeings: number[]): Plot.PlotOptions {
  return {
    width: Math.min(PAGE_WIDTH, 160 + 400 * seeings.length),
    height: 300,
    marginLeft: 60,
    marginTop: 48,
    marginBottom: 42,
    grid: true,
    fx: { domain: seeings, label: null, padding: 0.08, tickFormat: (r0M: number) => `r₀ = ${r0M} m` },
  };
}

const legendText = (series: Series): string => `${isCeiling(series) ? '╍' : '━'} ${nameOf(series)}`;

export function legend(all: Series[]): string {
  return all.map((series) => `<span style="color: ${colourOf(series)}">${legendText(series)}</span>`).join(' ');
}

export function strehlAgainstSeeing(cells: Cell[]): string {
  const controllers = distinct(cells.map(({ controller }) => controller)).reverse();
  const marks = controllers.flatMap((controller, row) => {
    const own = cells.filter((cell) => cell.controller === controller).map(({ r0M, strehl }) => ({ r0M, ...strehl }));
    const fill = colourOf(controller);
    return [
      Plot.areaY(own, { x: 'r0M', y1: 'min', y2: 'max', fill, fillOpacity: 0.15 }),
      Plot.ruleX(own, { x: 'r0M', y1: 'min', y2: 'max', stroke: fill }),
      Plot.line(own, { x: 'r0M', y: 'mean', ...stroked(controller) }),
      Plot.dot(own, { x: 'r0M', y: 'mean', fill, r: 3.5 }),
      Plot.text([legendText(controller)], {
        frameAnchor: 'top-right',
        textAnchor: 'start',
        dx: 16,
        dy: row * LEGEND_ROW,
        fill,
      }),
    ];
  });
  return draw('Strehl ratio against r0', {
    width: 800,
    height: 400,
    marginTop: 32,
    marginRight: 230,
    marginBottom: 42,
    grid: true,
    x: {
      label: 'r₀ at 500 nm (m)',
      labelAnchor: 'center',
      ticks: distinct(cells.map(({ r0M }) => r0M)),
      tickFormat: String,
      inset: 14,
    },
    y: { label: 'Long-exposure Strehl ratio', domain: [0, 1] },
    marks,
  });
}

export function byEpisode(cells: Cell[], quantity: 'strehl' | 'reward'): string {
  const marks = cells.flatMap(({ controller, r0M, runs }) => {
    const episodes = runs[0].episodes.map((_, index) => {
      // A logarithmic axis needs the reward's size.
      const values = runs.map((run) => Math.abs(run.episodes[index][quantity]));
      return { r0M, episode: index + 1, mean: mean(values), min: Math.min(...values), max: Math.max(...values) };
    });
    const place = { fx: 'r0M', x: 'episode' };
    return [
      Plot.areaY(episodes, { ...place, y1: 'min', y2: 'max', fill: colourOf(controller), fillOpacity: 0.15 }),
      Plot.line(episodes, { ...place, y: 'mean', ...stroked(controller) }),
    ];
  });
  const axes: Record<typeof quantity, Plot.ScaleOptions> = {
    strehl: { label: 'Strehl ratio', domain: [0, 1] },
    reward: { label: 'Minus the reward (nm²)', type: 'log', reverse: true, nice: true, labelArrow: false },
  };
  return draw(`${quantity} by episode`, {
    ...panels(distinct(cells.map(({ r0M }) => r0M)).sort((a, b) => a - b)),
    x: { label: 'Episode', ticks: 5 },
    y: axes[quantity],
    marks: [...marks, Plot.frame({ strokeOpacity: 0.3 })],
  });
}

export function contrastAgainstSeparation(contrasts: Contrast[]): string {
  const lines = contrasts.map(({ series, r0M, profile }) =>
    // An ideal coronagraph leaves nothing on the axis, which a logarithmic scale cannot show.
    Plot.line(profile.slice(1), { fx: () => r0M, x: 'separation', y: 'contrast', ...stroked(series) }),
  );
  return draw('Contrast against separation', {
    ...panels(distinct(contrasts.map(({ r0M }) => r0M)).sort((a, b) => a - b)),
    x: { label: 'Separation (λ/D)', ticks: 5 },
    y: { label: 'Contrast', type: 'log', nice: true, ticks: 5, tickFormat: '.0e' },
    marks: [
      Plot.rectX([CONTRAST_BAND], { x1: ([inner]) => inner, x2: ([, outer]) => outer, fill: '#f0f0f0' }),
      ...lines,
      Plot.frame({ strokeOpacity: 0.3 }),
    ],
  });
}

/** As a PNG in a data URL, with y upwards. */
export function psfImage({ exposure: { side, images } }: Cell): string {
  const colours = Plot.scale({ color: PSF_COLOURS });
  const data = Buffer.concat(
    images.psf.map((_, pixel) => {
      const value = images.psf[(side - 1 - Math.floor(pixel / side)) * side + (pixel % side)];
      return Buffer.from((colours.apply(Math.max(value, Number.MIN_VALUE)) as string).slice(1), 'hex');
    }),
  );
  return `data:image/png;base64,${Buffer.from(encode({ width: side, height: side, channels: 3, data })).toString('base64')}`;
}

export function psfColourBar(): string {
  const [low, high] = PSF_COLOURS.domain;
  const steps = 100;
  const level = (step: number): number => low * (high / low) ** (step / steps);
  const bands = Array.from({ length: steps }, (_, step) => ({ from: level(step), to: level(step + 1) }));
  return draw('Colour scale of the images', {
    width: 420,
    height: 62,
    marginBottom: 42,
    x: { type: 'log', ticks: 5, tickFormat: '.0e', label: "Intensity over a perfect star's peak" },
    color: PSF_COLOURS,
    marks: [Plot.rectX(bands, { x1: 'from', x2: 'to', fill: 'from', stroke: 'from' })],
  });
}
