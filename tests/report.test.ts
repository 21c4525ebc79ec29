// The report, on results that are made up from a stored one.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { csvParse } from 'd3-dsv';
import { deepmergeCustom } from 'deepmerge-ts';
import { parseHTML } from 'linkedom';
import { describe, expect, it, vi } from 'vitest';
import { report } from '../src/cli/report/command.js';
import { nested } from '../src/config/index.js';
import { decodeResult, type RunResult } from '../src/experiments/index.js';
import { readFits } from '../src/formats/index.js';
import { emptyFolder } from './support/folders.js';

const [MAGNITUDE, MODULATION] = ['simulator.sky.magnitude', 'simulator.sensor.modulation'];
const merge = deepmergeCustom({ mergeArrays: false });
const stored = (name: string): RunResult => JSON.parse(readFileSync(`tests/stores/${name}.json`, 'utf8')) as RunResult;
const BASE = stored('results/version-2');

/** Its contrast behind the coronagraph is `halo`. */
function made(changes: Partial<RunResult>, set: Record<string, unknown> = {}, halo = 1e-3): RunResult {
  const settings = merge(BASE.settings, ...Object.entries(set).map(([key, value]) => nested(key, value)));
  const { psf } = BASE.exposure.images;
  const images = { psf, coronagraph: psf.map(() => halo * Math.max(...psf)) };
  return { ...BASE, settings: settings as RunResult['settings'], exposure: { ...BASE.exposure, images }, ...changes };
}

const LEARNED: [Partial<RunResult>, Record<string, unknown>] = [
  { reconstructor: 'learned' },
  { 'reconstructor.kind': 'learned' },
];
const UNTUNED = { tuned: undefined, integrator: undefined };
const PCLB = { ...UNTUNED, controller: 'pclb', reconstructor: 'learned' } as const;

interface Printed {
  cells: { series: string; seeds: number[]; strehl: object; conditions: Record<string, number> }[];
  contrasts: { series: string; camera: string; inBand: number; range: object; gain?: number; reference?: string }[];
  differing: string[];
  warnings: string[];
}

async function reported(runs: object[], json = true) {
  const folder = emptyFolder();
  for (const [index, run] of runs.entries()) writeFileSync(join(folder, `${index}.json`), JSON.stringify(run));
  using output = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  await report([folder], { json });
  const printed = String(output.mock.lastCall![0]);
  const file = (name: string): Buffer => readFileSync(join(folder, name));
  const { document } = parseHTML(file('report.html').toString());
  const numbers = (json ? JSON.parse(printed) : { cells: [] }) as Printed;
  return {
    ...numbers,
    printed,
    file,
    document,
    labels: [...new Set(numbers.cells.map(({ series }) => series))],
    rows: (name: string) => csvParse(file(name).toString()),
    texts: (selector: string): string[] => Array.from(document.querySelectorAll(selector), (one) => one.textContent),
  };
}

describe('a study of rivals against magnitude', async () => {
  const runs = [4, 8, 12].flatMap((magnitude) =>
    [1, 2].flatMap((seed) => {
      const [sky, strehl] = [{ [MAGNITUDE]: magnitude }, 1 - magnitude / 20 - seed / 10];
      return [
        ...['integrator', 'predictor'].flatMap((controller) => [
          made({ controller, seed }, sky, 8e-3),
          made({ controller, seed }, { ...sky, [MODULATION]: 3 }, 6e-3),
          made({ controller, seed, ...LEARNED[0] }, { ...sky, ...LEARNED[1] }, 4e-3),
        ]),
        made({ ...PCLB, seed, strehl }, sky, seed * 1e-3),
      ];
    }),
  );
  const study = await reported(runs);

  it('tells the series apart by the settings in which they differ', () => {
    const variants = ['0, linear', '3, linear', '0, learned'].map((text) => `modulation ${text} reconstructor`);
    expect(study.labels).toEqual([
      ...['Tuned integrator', 'Linear predictor'].flatMap((title) => variants.map((text) => `${title}, ${text}`)),
      'PCLB, learned reconstructor',
    ]);
    expect([study.differing, study.warnings]).toEqual([['reconstructor', 'reconstructor.kind', MODULATION], []]);
  });

  it('averages over the seeds and nothing else', () => {
    expect(study.cells).toHaveLength(21);
    expect(study.cells.at(-1)).toMatchObject({
      conditions: { [MAGNITUDE]: 12 },
      seeds: [1, 2],
      strehl: { mean: expect.closeTo(0.25), min: expect.closeTo(0.2), max: expect.closeTo(0.3) },
    });
  });

  it('gives a contrast with its range, and its gain over the best integrator without a learned reconstructor', () => {
    expect(study.contrasts.at(-1)).toMatchObject({
      inBand: expect.closeTo(1.5e-3, 6),
      range: { min: expect.closeTo(1e-3, 6), max: expect.closeTo(2e-3, 6) },
      gain: expect.closeTo(4),
      reference: study.labels[1],
    });
    expect(study.texts('td')).toContain('1.50e-3 4.00× 1.00e-3 to 2.00e-3 (2)');
  });

  it('plots and tabulates against magnitude, with a stroke of its own for each series', () => {
    expect(study.texts('h2')[1]).toBe('Contrast behind an ideal coronagraph against magnitude, at r₀ = 0.12 m');
    expect(study.texts('thead th').slice(1, 4)).toEqual(['magnitude 4', 'magnitude 8', 'magnitude 12']);
    const lines = study.document.querySelector('svg')!.querySelectorAll('[aria-label="line"]');
    const strokes = Array.from(
      lines,
      (line) => `${line.getAttribute('stroke')} ${line.getAttribute('stroke-dasharray')}`,
    );
    expect(new Set(strokes).size).toBe(7);
  });

  it('explains only the controllers that it shows', () => {
    expect(study.texts('dt')).toEqual([
      'Tuned integrator',
      'Linear predictor',
      'PCLB, learned reconstructor',
      'Learned reconstructor',
    ]);
    expect(study.document.body.textContent).not.toMatch(/ideal integrator|PO4AO|before episode 1/i);
  });

  it('draws the reward as the negative number that it is, with the better above', () => {
    const ticks = study.document.querySelectorAll('[aria-label^="Reward"] [aria-label="y-axis tick label"] text');
    const heights = Array.from(ticks, (tick) => [
      tick.textContent,
      Number(/,(.*)\)/.exec(tick.getAttribute('transform')!)![1]),
    ]);
    const { '−10³': better, '−2×10³': worse } = Object.fromEntries(heights) as Record<string, number>;
    expect(better).toBeLessThan(worse);
  });
});

it('has a sweep for each line of conditions, when one folder holds two', async () => {
  const { texts } = await reported([made({}), made({ r0M: 0.2 }), made({}, { [MAGNITUDE]: 9 })]);
  expect(texts('h2').filter((text) => text.startsWith('Strehl ratio against'))).toEqual([
    'Strehl ratio against r₀, at magnitude 4',
    'Strehl ratio against magnitude, at r₀ = 0.12 m',
  ]);
});

it('keeps runs of different length apart, and counts a run that is given twice once', async () => {
  const longer = made({ seed: 2, episodes: [...BASE.episodes, ...BASE.episodes] });
  const { cells, texts } = await reported([made({}), made({}), longer]);
  expect(cells).toMatchObject([
    { series: 'Tuned integrator, 2 episodes', seeds: [1] },
    { series: 'Tuned integrator, 4 episodes', seeds: [2] },
  ]);
  expect(texts('p').join()).toContain('the last 1 of 2 and the last 2 of 4');
});

it('takes a gain only over the seeds that the reference has too', async () => {
  const { contrasts, texts } = await reported([
    made({ seed: 1 }, {}, 4e-3),
    made({ seed: 2 }, {}, 9e-3),
    made({ ...PCLB, seed: 1 }, {}, 2e-3),
    made({ ...PCLB, seed: 3, name: 'elsewhere' }),
  ]);
  const gains = contrasts.flatMap(({ camera, gain }) => (camera === 'psf' ? [] : [gain]));
  expect(gains).toEqual([1, expect.closeTo(2), undefined]);
  expect(texts('p b')).toEqual([expect.stringContaining('Not every entry has every seed')]);
});

it('names the setting that was varied, and not those that follow from it', async () => {
  const pinned = (gain: number): RunResult => made({}, { 'integrator.gain': gain, 'experiment.tuning.gains': [gain] });
  expect((await reported([pinned(0.5), pinned(0.3)])).labels).toEqual([
    'Tuned integrator, integrator.gain 0.3',
    'Tuned integrator, integrator.gain 0.5',
  ]);
});

it.each([
  [{}, { 'bench.delayFrames': 3 }, 'bench.delayFrames'],
  [{}, { 'bench.lampWavelengthNm': 650 }, 'bench.lampWavelengthNm'],
  [{ maps: 'edited' }, {}, 'maps'],
])('warns of another bench, even under a name, and claims no gain over it: %j %j', async (changes, set, key) => {
  const { warnings, contrasts, texts } = await reported([made({}), made({ ...PCLB, ...changes, name: 'mine' }, set)]);
  expect(warnings).toEqual([`These runs are not all on one bench. They differ in ${key}.`]);
  expect(texts('.warning')).toEqual(warnings);
  expect(contrasts.map(({ gain }) => gain)).toEqual([1, 1, undefined, undefined]);
});

it("does not take the ideal integrator's sensor for another bench", async () => {
  const { labels, differing } = await reported([
    made({}),
    made({ controller: 'ideal' }, { 'simulator.sensor.kind': 'ideal' }),
  ]);
  expect([labels, differing]).toEqual([['Tuned integrator', 'Ideal integrator'], []]);
});

it('tells apart two policy files of one name, and results of two versions of the method', async () => {
  const scored = (scoredPolicy: string): RunResult => made({ ...PCLB, name: 'best', scoredPolicy });
  expect((await reported([scored('aa'), scored('bb')])).labels).toEqual(['best, policy aa', 'best, policy bb']);
  expect((await reported([made({}), made({ seed: 2, methodVersion: 99 })])).labels).toHaveLength(2);
});

it("keeps a user's name, and a file's other text, as text in every output", async () => {
  const name = `=1+1,"</text><script>$& é 望遠鏡 100%' ${'long '.repeat(7)}end`;
  const run = made({ name, summary: '<script>\u001b[2J', tuned: { '<script>': '<script>' } });
  const { printed, document, texts, file, rows } = await reported([run, stored('results/0.2.0-pclb')], false);
  expect(printed).toContain(name);
  expect(document.querySelectorAll('script, link, [src]:not([src^="data:"])')).toHaveLength(0);
  expect(document.body.textContent).not.toContain('\u001b');
  expect(texts('tbody th')).toContain(name);
  expect(file('strehl.svg').toString()).toContain('&lt;/text&gt;&lt;script&gt;$&amp; é');
  expect(rows('runs.csv')[0]).toMatchObject({ series: `'${name}`, name: `'${name}` });
  const { SERIES, SERIES2 } = readFits(file('report.fits'))[1].header;
  expect(decodeURIComponent(`${SERIES}${SERIES2}`)).toBe(name);
});

it('puts a warm-up before episode 1', async () => {
  const { rows, document, texts } = await reported([made({ controller: 'po4ao', warmUpStrehls: [0.2, 0.4] })]);
  expect(rows('episodes.csv').map(({ episode }) => episode)).toEqual(['-1', '0', '1', '2']);
  expect(rows('episodes.csv')[0].strehl).toBe('0.2');
  const panel = '[aria-label="Strehl ratio against Episode"]';
  expect(document.querySelector(`${panel} [aria-label="line"] path`)!.getAttribute('d')!.split('L')).toHaveLength(4);
  expect(texts(`${panel} [aria-label="x-axis tick label"] text`)).toEqual(['−1', '0', '1', '2']);
});

it("shows any controller's tuned settings, seed by seed where they differ, and sums up a long list", async () => {
  const modalGains = Array.from({ length: 500 }, (_, mode) => 1 + mode / 499);
  const tuned = (seed: number): RunResult =>
    made({ ...UNTUNED, controller: 'predictor', seed, tuned: { order: 4, ridge: seed / 10, modalGains } });
  const { texts, rows } = await reported([tuned(1), tuned(2)]);
  expect(texts('td div')).toEqual(['modalGains 500 values from 1 to 2', 'order 4', 'ridge 0.1 / 0.2']);
  expect(JSON.parse(rows('runs.csv')[0]['tuned.modalGains'])).toEqual(modalGains);
});

describe('stored results', () => {
  const OLD = ['version-1/run', 'results/0.2.0-integrator', 'results/0.2.0-pclb'];

  it.each([...OLD, 'results/version-2'])('opens %s whole', (name) => {
    expect(decodeResult(readFileSync(`tests/stores/${name}.json`))).toEqual(stored(name));
  });

  it('reports those of 0.2.0 beside new ones, without taking them for the same', async () => {
    const { cells, warnings, texts } = await reported([...OLD.slice(1).map(stored), BASE]);
    expect(cells.map(({ series, seeds }) => [series, seeds])).toEqual([
      ['Tuned integrator', [1]],
      ['Tuned integrator, settings not recorded', [1]],
      ['PCLB, learned reconstructor, settings not recorded', [1]],
    ]);
    expect(warnings).toEqual(Array(2).fill(expect.stringContaining('may be on another bench')));
    expect(texts('td div').filter((text) => text.startsWith('gain'))).toHaveLength(2);
  });

  it('reports those of 0.2.0 by themselves as one bench', async () => {
    const { labels, warnings, contrasts } = await reported(OLD.slice(1).map(stored));
    expect([labels, warnings]).toEqual([['Tuned integrator', 'PCLB, learned reconstructor'], []]);
    expect(contrasts.at(-1)).toMatchObject({ reference: 'Tuned integrator' });
  });

  it.each([
    [{ version: 3 }, 'it has format version 3'],
    [{ settings: undefined }, 'at "settings"'],
    [{ name: '\u001b[2J' }, 'at "name"'],
    [{ episodes: [] }, 'at "episodes"'],
  ])('refuses one with %j', async (change, message) => {
    await expect(reported([{ ...BASE, ...change }])).rejects.toThrow(message);
  });
});
