// The report's numbers as CSV and FITS. The layouts are in docs/files.md.
import { csvFormat } from 'd3-dsv';
import type { StoredResult } from '../../experiments/index.js';
import { type FitsImage, type Header, writeFits } from '../../formats/index.js';
import type { Identity } from '../../store/index.js';
import { type Contrast, inBandOf } from './contrast.js';
import { distinct, printable, R0, tunedOf } from './settings.js';
import type { Cell, Placed } from './summary.js';

type Row = Record<string, unknown>;

/** A spreadsheet would take text that starts as a formula does for one. */
const asText = (value: unknown): unknown =>
  typeof value === 'string' ? printable(value).replace(/^[=+\-@]/, "'$&") : value;

function csv(rows: Row[]): string {
  const safe = rows.map((row) =>
    Object.fromEntries(Object.entries(row).map(([key, value]) => [asText(key), asText(value)])),
  );
  return `${csvFormat(safe)}\n`;
}

/** The columns that tell series and conditions apart come last, so that the others keep their places. */
function rowAt({ curve, conditions }: Placed, values: Row): Row {
  const { [R0]: r0M, ...others } = conditions;
  return { controller: curve.controller, r0M, ...values, series: curve.label, ...others };
}

function columnsOf(settings: Identity, keys: string[], prefix = ''): Row {
  const valueOf = (json: string): unknown => (json.startsWith('[') ? json : JSON.parse(json));
  return Object.fromEntries(keys.map((key) => [prefix + key, valueOf(settings[key] ?? 'null')]));
}

/** `differing` are the settings that get a column each. */
export function csvFiles(cells: Cell[], contrasts: Contrast[], differing: string[]): Record<string, string> {
  const perRun = (rowsOf: (run: StoredResult, cell: Cell) => Row[]): string =>
    csv(cells.flatMap((cell) => cell.runs.flatMap((run) => rowsOf(run, cell))));
  const tunedKeys = distinct(cells.flatMap(({ runs }) => runs.flatMap((run) => Object.keys(tunedOf(run)))));
  const learns = cells.some(({ runs }) => runs[0].learning);
  return {
    'runs.csv': perRun((run, cell) => {
      const { seed, strehl, seconds, integrator, learning, exposure, name, release } = run;
      const tuning = { gain: integrator?.gain, leak: integrator?.leak, modeShare: integrator?.modeShare };
      const counts = { swaps: learning?.swaps, refusals: learning?.refusals, rollbacks: learning?.rollbacks };
      const bands = { rawContrast: inBandOf(exposure, 'psf'), coronagraphContrast: inBandOf(exposure, 'coronagraph') };
      const row = rowAt(cell, { seed, strehl, seconds, ...tuning, ...(learns && counts), ...bands, name, release });
      return [
        { ...row, ...columnsOf(cell.curve.settings, differing), ...columnsOf(tunedOf(run), tunedKeys, 'tuned.') },
      ];
    }),
    'episodes.csv': perRun(({ seed, episodes, warmUpStrehls = [] }, cell) => {
      const unscored = { reward: undefined, diffractedLight: undefined, reacquisitions: undefined };
      return [...warmUpStrehls.map((strehl) => ({ strehl, ...unscored })), ...episodes].map((episode, index) =>
        rowAt(cell, { seed, episode: index + 1 - warmUpStrehls.length, ...episode }),
      );
    }),
    'contrast.csv': csv(
      contrasts.flatMap((one) =>
        one.profile.map(({ separation, contrast }) =>
          rowAt(one, { camera: one.camera, separationLambdaOverD: separation, contrast }),
        ),
      ),
    ),
  };
}

/** A card holds 68 characters of ASCII and drops spaces at its end, so a label is percent-encoded, and may take several. */
function textCards(key: string, text: string): Header {
  const ascii = text.replaceAll(/[^ -~]|[%']/gu, (letter) => (letter === "'" ? '%27' : encodeURIComponent(letter)));
  const pieces = ascii.match(/.{0,67}\S/g) ?? [];
  return Object.fromEntries(pieces.slice(0, 99).map((piece, index) => [index === 0 ? key : key + (index + 1), piece]));
}

/** The units of one cell share an EXTVER. */
export function fitsFile(cells: Cell[]): Uint8Array {
  const units = cells.flatMap(({ curve, conditions, runs, strehl, exposure }, index) => {
    const { [R0]: r0M, ...others } = conditions;
    const header = {
      EXTVER: index + 1,
      CONTROL: curve.controller,
      R0_M: r0M,
      STREHL: strehl.mean,
      ...textCards('SERIES', curve.label),
      ...textCards(
        'SKY',
        Object.entries(others)
          .map((entry) => entry.join('='))
          .join(' '),
      ),
    };
    const unit = (name: string, shape: number[], values: number[], cards = {}): FitsImage => ({
      header: { EXTNAME: name.toUpperCase(), ...header, ...cards },
      shape,
      data: Float32Array.from(values),
    });
    const bySeed = (name: string, valuesOf: (run: StoredResult) => number[]): FitsImage[] => {
      const { length } = valuesOf(runs[0]);
      return length > 0 ? [unit(name, [runs.length, length], runs.flatMap(valuesOf))] : [];
    };
    const { side, samplesPerLambdaOverD, images } = exposure;
    return [
      ...bySeed('strehl', ({ episodes }) => episodes.map((episode) => episode.strehl)),
      ...bySeed('reward', ({ episodes }) => episodes.map((episode) => episode.reward)),
      ...bySeed('warmUp', ({ warmUpStrehls = [] }) => warmUpStrehls),
      ...Object.entries(images).map(([name, image]) =>
        unit(name, [side, side], image, { SAMPLING: samplesPerLambdaOverD }),
      ),
    ];
  });
  return writeFits([{ header: { FORMAT: 'pclb-report', VERSION: 1 }, shape: [], data: new Float32Array() }, ...units]);
}
