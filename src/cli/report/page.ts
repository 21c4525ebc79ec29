// The report as one HTML page.
import { convergedEpisodes } from '../../experiments/index.js';
import { quantityOf, showConditions, type Sweep } from './conditions.js';
import { type Camera, type Contrast, CONTRAST_BAND } from './contrast.js';
import { describeKind } from './controllers.js';
import { type Differences, listKeys } from './differences.js';
import {
  contrastAgainst,
  contrastBySeparation,
  PAGE_WIDTH,
  rewardByEpisode,
  strehlAgainst,
  strehlByEpisode,
} from './figures.js';
import { psfColourBar, psfImage } from './images.js';
import { type Content, Markup, markup } from './markup.js';
import { distinct, printable, tunedValues } from './settings.js';
import type { Cell, Study } from './summary.js';
import { seriesTable, settingsTable, showContrast, showStrehl } from './tables.js';

const STYLE = new Markup(`
  body { font: 15px/1.5 system-ui, sans-serif; color: #111; background: white; max-width: ${PAGE_WIDTH}px; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
  h2 { margin: 1.8em 0 0.3em }
  dt { font-weight: 600; margin-top: 0.3em }
  .warning { border-left: 4px solid #d55e00; background: #fdf3ec; padding: 0.4em 0.8em }
  .table { overflow-x: auto }
  table { border-collapse: collapse; margin: 0.8em 0; font-size: 14px; line-height: 1.3; font-variant-numeric: tabular-nums }
  th, td { padding: 0.35em 0.6em; text-align: left; border-bottom: 1px solid #ddd }
  th:first-child { padding-left: 0 }
  tbody th { font-weight: normal; min-width: 11em }
  .numbers td, .numbers thead th { text-align: right }
  .numbers td { white-space: nowrap }
  .words th, .words td { vertical-align: top }
  small { display: block; color: #555; font-size: 12px }
  td div { white-space: normal; font-size: 12px }
  img { display: block; width: 140px; margin-left: auto; image-rendering: pixelated }
  .panels { display: flex; flex-wrap: wrap; row-gap: 0.8em; margin-top: 0.6em }`);

const listed = (values: (string | number)[]): string =>
  new Intl.ListFormat('en-GB').format(distinct(values).map(String));

function introduction({ cells }: Study, { keys, warnings }: Differences): Markup {
  const runs = cells.flatMap((cell) => cell.runs);
  const summaries = distinct(runs.map(({ summary }) => printable(summary))).map((summary) => summary.split(/, +/));
  const common = summaries[0].filter((part) => summaries.every((summary) => summary.includes(part)));
  const seeds = distinct(runs.map(({ seed }) => seed)).sort((a, b) => a - b);
  const isUneven = cells.some((cell) => cell.seeds.length < seeds.length);
  const releases = runs.map(({ release }) => (release ? `pclb ${printable(release)}` : 'an unrecorded release'));
  return markup`<p>Simulated${common.length > 0 && markup`: <span id="summary">${common.join(', ')}</span>`}.
    Run by ${listed(releases)}, with ${seeds.length > 1 ? 'seeds' : 'seed'} ${listed(seeds)}. On one bench, a seed gives every
    controller the same sky, which no tuning, bootstrap or warm-up has met. Lines are means over the seeds, and bars and bands
    span them. Tables give that range, with the number of seeds in brackets.
    ${isUneven && markup`<b>Not every entry has every seed, so some are over other skies than the rest.</b>`}</p>
    ${keys.length > 0 && markup`<p><a href="#settings">Settings that differ</a>: ${listKeys(keys)}.</p>`}
    ${warnings.map((warning) => markup`<p class="warning">${warning}</p>`)}`;
}

function glossary(contrasts: Contrast[]): Markup {
  const curves = distinct(contrasts.map(({ curve }) => curve));
  const entries = Array.from(
    Map.groupBy(curves, ({ kind }) => kind),
    ([kind, own]) => {
      const { title, explanation } = describeKind(kind);
      const names = kind === 'fitting' ? [] : own.flatMap(({ name }) => name ?? []);
      return markup`<dt>${title}${names.length > 0 && ` (${listed(names)})`}</dt><dd>${explanation}</dd>`;
    },
  );
  const isLent = curves.some(
    ({ kind, runs }) => runs[0].reconstructor === 'learned' && !['pclb', 'policy'].includes(kind),
  );
  const lent = markup`<dt>Learned reconstructor</dt>
    <dd>A network that reads the residual from the sensor's images. Other controllers borrow that of a bootstrap.</dd>`;
  return markup`<dl>${entries}${isLent && lent}</dl>`;
}

function differingSettings({ curves }: Study, { keys, betweenControllers }: Differences): Content {
  const others = markup`<details><summary>Those that differ only between controllers</summary>
    ${settingsTable(betweenControllers, curves)}</details>`;
  if (keys.length + betweenControllers.length === 0) return undefined;
  return markup`<h2 id="settings">Settings that differ</h2>
    ${keys.length > 0 ? settingsTable(keys, curves) : markup`<p>None but the controllers' own.</p>`}
    ${betweenControllers.length > 0 && others}`;
}

function scoredEpisodes(cells: Cell[]): string {
  const lengths = cells.map(({ runs }) => runs[0].episodes.length).sort((a, b) => a - b);
  const spans = distinct(lengths).map((length) => `the last ${convergedEpisodes(length)} of ${length}`);
  return `Episodes that are scored: ${listed(spans)}.`;
}

function scores(sweep: Sweep, cells: Cell[], contrasts: Contrast[]): Markup {
  const fixed = showConditions(sweep.fixed);
  const against = `against ${quantityOf(sweep.key).noun}${fixed && `, at ${fixed}`}`;
  const tableOf = (camera: Camera): Content =>
    seriesTable(
      sweep,
      contrasts.filter((one) => one.camera === camera),
      showContrast,
    );
  const learns = cells.some(({ runs }) => runs[0].learning);
  const gains = `In bold is how many times darker it is than the reference: the darkest tuned integrator on the same
    bench and sky, without a learned reconstructor if there is such a one. Only the seeds that both have count.`;
  return markup`<h2>Strehl ratio ${against}</h2>
    <p>Of the long exposure; higher is better. ${scoredEpisodes(cells)} ${learns && 'Learning goes on meanwhile.'}</p>
    ${strehlAgainst(sweep, cells)}${seriesTable(sweep, cells, showStrehl)}
    <h2>Contrast behind an ideal coronagraph ${against}</h2>
    <p>The mean intensity from ${CONTRAST_BAND.join(' to ')} λ/D, over the star's own peak; lower is better.
    ${contrasts.some(({ reference }) => reference) && gains}</p>
    ${contrastAgainst(sweep, contrasts)}${tableOf('coronagraph')}
    <h2>Raw contrast ${against}</h2>
    <p>The same without the coronagraph, where the diffraction rings hide some of what a controller leaves.</p>
    ${tableOf('psf')}`;
}

function episodes({ points, cells }: Study): Markup {
  const warmed = cells.filter(({ runs }) => runs[0].warmUpStrehls?.length).map(({ curve }) => `"${curve.label}"`);
  return markup`<h2>Strehl ratio by episode</h2>
    ${warmed.length > 0 && markup`<p>Shaded, before episode 1, is the warm-up on the sky of ${listed(warmed)}.</p>`}
    ${strehlByEpisode(points, cells)}
    <h2>Reward by episode</h2>
    <p>Minus the mean square of each controller's own observation; higher, which is nearer to zero, is better. A saturated
    sensor reads small, so a good reward does not prove a good correction.</p>${rewardByEpisode(points, cells)}`;
}

function exposures({ points, cells }: Study, contrasts: Contrast[]): Markup {
  const profiles = (camera: Camera): Markup =>
    contrastBySeparation(
      points,
      contrasts.filter((one) => one.camera === camera),
    );
  const widths = cells.map(({ exposure }) => exposure.side / exposure.samplesPerLambdaOverD);
  const image = (cell: Cell): Markup =>
    markup`<img alt="${cell.curve.label} at ${showConditions(cell.conditions)}" src="${psfImage(cell)}">`;
  return markup`<h2>Contrast behind an ideal coronagraph, by separation</h2>
    <p>Azimuthal means. The band of the tables is shaded.</p>${profiles('coronagraph')}
    <h2>Raw contrast by separation</h2>${profiles('psf')}
    <h2>Long-exposure images</h2>
    <p>Over the scored episodes and all seeds; ${listed(widths)} λ/D across.</p>
    ${seriesTable({ points }, cells, image)}${psfColourBar()}`;
}

function tunings({ cells }: Study): Content {
  const tuned = cells.filter(({ runs }) => tunedValues(runs).length > 0);
  const show = ({ runs }: Cell): Content => tunedValues(runs).map((text) => markup`<div>${text}</div>`);
  if (tuned.length === 0) return undefined;
  return markup`<h2>Tuned settings</h2>
    <p>What each loop was closed with. Where the seeds differ, their values are given in order.</p>
    ${seriesTable({ points: distinct(tuned.map(({ conditions }) => conditions)) }, tuned, show)}`;
}

export function reportPage(study: Study, sweeps: Sweep[], contrasts: Contrast[], differences: Differences): Markup {
  return markup`<!doctype html><html lang="en"><head><meta charset="utf-8">
    <meta name="viewport" content="width=device-width"><title>Controllers compared</title><style>${STYLE}</style></head><body>
    <h1>Controllers compared</h1>
    ${introduction(study, differences)}${glossary(contrasts)}
    ${sweeps.map((sweep) => scores(sweep, study.cells, contrasts))}
    ${episodes(study)}${exposures(study, contrasts)}${tunings(study)}${differingSettings(study, differences)}
    </body></html>`;
}
