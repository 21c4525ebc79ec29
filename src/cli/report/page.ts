// The report as one HTML page.
import { parseHTML } from 'linkedom';
import { convergedEpisodes } from '../../experiments/index.js';
import {
  byEpisode,
  contrastAgainstSeparation,
  legend,
  psfColourBar,
  psfImage,
  strehlAgainstSeeing,
} from './figures.js';
import { type Cell, type Contrast, CONTRAST_BAND, distinct, nameOf, type Series } from './summary.js';

const STYLE = `
  body { font: 15px/1.5 system-ui, sans-serif; color: #111; background: white; max-width: 1040px; margin: 2em auto; padding: 0 1em }
  h2 { margin: 1.8em 0 0.3em }
  .table { overflow-x: auto }
  table { border-collapse: collapse; margin: 0.8em 0; font-variant-numeric: tabular-nums }
  th, td { padding: 0.3em 0.8em; text-align: right; border-bottom: 1px solid #ddd; white-space: nowrap }
  th:first-child { text-align: left; padding-left: 0 }
  tbody th { font-weight: normal }
  small { color: #555 }
  img { display: block; width: 160px; image-rendering: pixelated }
  .legend span { margin-right: 1.2em; white-space: nowrap; font-size: 13px }`;

function table<Item extends { r0M: number }>(
  items: Item[],
  seriesOf: (item: Item) => Series,
  show: (item: Item) => string,
): string {
  const seeings = distinct(items.map(({ r0M }) => r0M)).sort((a, b) => a - b);
  const rows = distinct(items.map(seriesOf)).map((series) => {
    const found = seeings.map((r0M) => items.find((item) => seriesOf(item) === series && item.r0M === r0M));
    return `<tr><th>${nameOf(series)}</th>${found.map((item) => `<td>${item ? show(item) : '–'}</td>`).join('')}</tr>`;
  });
  const head = seeings.map((r0M) => `<th>r₀ = ${r0M} m</th>`).join('');
  return `<div class="table"><table><thead><tr><th></th>${head}</tr></thead><tbody>${rows.join('')}</tbody></table></div>`;
}

const cellTable = (cells: Cell[], show: (cell: Cell) => string): string =>
  table(cells, ({ controller }) => controller, show);

function contrastSection(contrasts: Contrast[], camera: Contrast['camera']): string {
  const own = contrasts.filter((contrast) => contrast.camera === camera);
  const show = ({ inBand, gain }: Contrast): string =>
    `${inBand.toExponential(2)}${gain === undefined ? '' : ` <small>${gain.toFixed(2)} ×</small>`}`;
  return `<p class="legend">${legend(distinct(own.map(({ series }) => series)))}</p>
    ${contrastAgainstSeparation(own)}${table(own, ({ series }) => series, show)}`;
}

function showStrehl({ strehl, runs }: Cell): string {
  const spread = runs.length > 1 ? `${strehl.min.toFixed(3)}–${strehl.max.toFixed(3)}, ${runs.length} seeds` : '1 seed';
  return `${strehl.mean.toFixed(3)} <small>${spread}</small>`;
}

function showTuning({ runs: [{ integrator }] }: Cell): string {
  return `${integrator!.gain}, ${integrator!.leak}, ${Math.round(100 * integrator!.modeShare)}%`;
}

export function reportPage(cells: Cell[], contrasts: Contrast[]): string {
  const [{ summary, episodes, exposure }] = cells[0].runs;
  const key = `<p class="legend">${legend(distinct(cells.map(({ controller }) => controller)))}</p>`;
  const tuned = cells.filter(({ runs }) => runs[0].integrator);
  const { document } = parseHTML(`<!doctype html><html lang="en"><head><meta charset="utf-8">
    <meta name="viewport" content="width=device-width"><title>Controllers compared</title><style>${STYLE}</style></head><body>
    <h1>Controllers compared</h1>
    <p>Simulated bench: <span id="summary"></span>. For a given seed every controller meets the same sky, which none was
    trained or tuned on. Lines are means over the seeds, and bands span them.</p>
    <h2>Strehl ratio against seeing</h2>
    <p>Over the last ${convergedEpisodes(episodes.length)} episodes, with learning still going on. The ideal integrator reads
    the true residual, so no real sensor can give it.</p>
    ${strehlAgainstSeeing(cells)}${cellTable(cells, showStrehl)}
    <h2>Strehl ratio by episode</h2>${key}${byEpisode(cells, 'strehl')}
    <h2>Reward by episode</h2>
    <p>Minus the mean square of each controller's own observation; higher is better. A saturated sensor reads small, so a
    good reward does not prove a good correction.</p>${key}${byEpisode(cells, 'reward')}
    <h2>Long-exposure images</h2>
    <p>Over the same episodes and all seeds; ${exposure.side / exposure.samplesPerLambdaOverD} λ/D across.</p>
    ${cellTable(cells, (cell) => `<img alt="${nameOf(cell.controller)} at r₀ = ${cell.r0M} m" src="${psfImage(cell)}">`)}
    ${psfColourBar()}
    <h2>Raw contrast</h2>
    <p>Azimuthal mean over the star's own peak. The table gives the mean from ${CONTRAST_BAND.join(' to ')} λ/D (shaded), and its
    gain over the tuned integrator.</p>${contrastSection(contrasts, 'psf')}
    <h2>Contrast behind an ideal coronagraph</h2>
    <p>The same without the diffraction rings, which hide what the controller leaves.</p>
    ${contrastSection(contrasts, 'coronagraph')}
    ${tuned.length > 0 ? `<h2>Integrator tuning</h2><p>Gain, leak and share of the modes.</p>${cellTable(tuned, showTuning)}` : ''}
    </body></html>`);
  // The one piece of free text that comes from a file.
  document.querySelector('#summary')!.textContent = summary;
  return document.toString();
}
