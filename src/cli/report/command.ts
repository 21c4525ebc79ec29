// Gathers result files, writes the report, and prints its main numbers.
import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { InputError, reasonOf } from '../../errors.js';
import { decodeResult, type StoredResult } from '../../experiments/index.js';
import { readDecoded } from '../../formats/index.js';
import { Store } from '../../store/index.js';
import { printResult } from '../output.js';
import { showConditions, sweepsOf } from './conditions.js';
import { type Contrast, contrastsOf } from './contrast.js';
import { type Differences, differencesOf, listKeys } from './differences.js';
import { contrastAgainst, strehlAgainst } from './figures.js';
import { csvFiles, fitsFile } from './numbers.js';
import { reportPage } from './page.js';
import { R0 } from './settings.js';
import { type Cell, type Placed, studyOf } from './summary.js';

async function resultFiles(path: string): Promise<string[]> {
  try {
    if (!(await stat(path)).isDirectory()) return [path];
    // macOS leaves a hidden `._` twin of each file on other file systems.
    const names = (await readdir(path)).filter((name) => name.endsWith('.json') && !name.startsWith('.'));
    return names.sort().map((name) => join(path, name));
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}`);
  }
}

function numbersOf(cells: Cell[], contrasts: Contrast[], { keys, warnings }: Differences) {
  const placeOf = ({ curve, conditions }: Placed) => ({
    controller: curve.controller,
    series: curve.label,
    r0M: conditions[R0],
    conditions,
  });
  return {
    cells: cells.map((cell) => ({ ...placeOf(cell), seeds: cell.seeds, strehl: cell.strehl })),
    contrasts: contrasts.map((contrast) => {
      const {
        camera,
        inBand: { mean, ...range },
        gain,
        reference,
      } = contrast;
      return { ...placeOf(contrast), camera, inBand: mean, range, gain, reference: reference?.label };
    }),
    differing: keys,
    warnings,
  };
}

function linesOf(cells: Cell[], { keys, warnings }: Differences): string[] {
  const aligned = (texts: string[]): string[] => {
    const width = Math.max(...texts.map(({ length }) => length));
    return texts.map((text) => text.padEnd(width));
  };
  const labels = aligned(cells.map(({ curve }) => curve.label));
  const skies = aligned(cells.map(({ conditions }) => showConditions(conditions)));
  const scores = cells.map(
    ({ strehl: { mean, min, max } }, index) =>
      `${labels[index]}  ${skies[index]}  Strehl ratio ${mean.toFixed(3)} (${min.toFixed(3)} to ${max.toFixed(3)})`,
  );
  return [...scores, ...(keys.length > 0 ? [`Settings that differ: ${listKeys(keys)}.`] : []), ...warnings];
}

export async function report(paths: string[], options: { out?: string; json?: boolean }): Promise<void> {
  const files = (await Promise.all(paths.map(resultFiles))).flat();
  if (files.length === 0)
    throw new InputError(`there are no results in ${paths.join(', ')}; \`pclb compare\` makes them`);
  const runs: StoredResult[] = [];
  for (const file of files) runs.push(await readDecoded(file, decodeResult));
  const study = studyOf(runs);
  const { cells, curves, points } = study;
  const [sweeps, contrasts, differences] = [sweepsOf(points), contrastsOf(cells), differencesOf(curves)];

  const folder = new Store(options.out ?? dirname(files[0]));
  const texts = {
    'report.html': reportPage(study, sweeps, contrasts, differences).source,
    'strehl.svg': strehlAgainst(sweeps[0], cells).source,
    'contrast.svg': contrastAgainst(sweeps[0], contrasts).source,
    ...csvFiles(cells, contrasts, differences.keys),
  };
  for (const [name, text] of Object.entries(texts)) await folder.write(name, Buffer.from(text));
  await folder.write('report.fits', fitsFile(cells));

  const page = folder.pathOf('report.html');
  const lines = [...linesOf(cells, differences), `Wrote ${page}, with CSV and FITS beside it.`];
  printResult(options, { page, ...numbersOf(cells, contrasts, differences) }, lines.join('\n'));
}
