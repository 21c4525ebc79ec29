// Gathers result files, checks that they belong in one comparison, and writes the report.
import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { InputError, reasonOf } from '../../errors.js';
import { decodeResult, type RunResult } from '../../experiments/index.js';
import { readDecoded } from '../../formats/index.js';
import { Store } from '../../store/index.js';
import { printResult } from '../output.js';
import { strehlAgainstSeeing } from './figures.js';
import { csvFiles, fitsFile } from './numbers.js';
import { reportPage } from './page.js';
import { cellsOf, contrastsOf } from './summary.js';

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

/** A run that is given twice counts once. */
async function comparableRuns(files: string[]): Promise<RunResult[]> {
  const read: { file: string; run: RunResult }[] = [];
  for (const file of files) {
    const run = await readDecoded(file, decodeResult);
    const [first] = read;
    if (read.length > 0 && run.setup !== first.run.setup) {
      throw new InputError(`${file} and ${first.file} differ in bench, sky or length; report them apart`);
    }
    const peers = read.filter((other) => other.run.controller === run.controller);
    if (peers.length > 0 && peers[0].run.settingsId !== run.settingsId) {
      throw new InputError(
        `${file} and ${peers[0].file} ran ${run.controller} with different settings; report them apart`,
      );
    }
    if (!peers.some((peer) => peer.run.r0M === run.r0M && peer.run.seed === run.seed)) read.push({ file, run });
  }
  return read.map(({ run }) => run);
}

export async function report(paths: string[], options: { out?: string; json?: boolean }): Promise<void> {
  const files = (await Promise.all(paths.map(resultFiles))).flat();
  if (files.length === 0)
    throw new InputError(`there are no results in ${paths.join(', ')}; \`pclb compare\` makes them`);
  const cells = cellsOf(await comparableRuns(files));
  const contrasts = contrastsOf(cells);

  const folder = new Store(options.out ?? dirname(files[0]));
  const texts = {
    'report.html': reportPage(cells, contrasts),
    'strehl.svg': strehlAgainstSeeing(cells),
    ...csvFiles(cells, contrasts),
  };
  for (const [name, text] of Object.entries(texts)) await folder.write(name, Buffer.from(text));
  await folder.write('report.fits', fitsFile(cells));

  const page = join(folder.directory, 'report.html');
  const lines = cells.map(
    ({ controller, r0M, strehl: { mean, min, max } }) =>
      `${controller.padEnd(12)} r0 ${String(r0M).padEnd(5)} Strehl ratio ${mean.toFixed(3)} (${min.toFixed(3)} to ${max.toFixed(3)})`,
  );
  const numbers = {
    page,
    cells: cells.map(({ controller, r0M, runs, strehl }) => ({
      controller,
      r0M,
      seeds: runs.map(({ seed }) => seed),
      strehl,
    })),
    contrasts: contrasts.map(({ series, r0M, camera, inBand, gain }) => ({
      controller: series,
      r0M,
      camera,
      inBand,
      gain,
    })),
  };
  printResult(options, numbers, [...lines, `Wrote ${page}, with CSV and FITS beside it.`].join('\n'));
}
