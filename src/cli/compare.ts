// Runs a grid of experiments. Each is one file, so the work can be interrupted or spread over machines.
import { join } from 'node:path';
import { InputError } from '../errors.js';
import { decodeResult, settingsIdOf } from '../experiments/index.js';
import { Store } from '../store/index.js';
import { type GridOptions, gridOf, type GridRun } from './grid.js';
import { keptRun } from './kept-run.js';
import { interruption, printResult } from './output.js';
import { ProgressBar } from './progress.js';
import { report } from './report/command.js';

interface CompareOptions extends GridOptions {
  out: string;
  list?: boolean;
}

// Roughly how long each takes, for the time left: a run, and the tuning or bootstrap that the first of its kind needs.
const EFFORT: Partial<Record<string, { run: number; once: number; sharedBy: 'seed' | 'r0' }>> = {
  integrator: { run: 1, once: 5, sharedBy: 'r0' },
  predictor: { run: 1.3, once: 4, sharedBy: 'r0' },
  ideal: { run: 0.7, once: 3.5, sharedBy: 'r0' },
  pclb: { run: 3, once: 3.5, sharedBy: 'seed' },
  'pclb-linear': { run: 5, once: 3.5, sharedBy: 'seed' },
  po4ao: { run: 5, once: 2.5, sharedBy: 'r0' },
};

function effortsOf(runs: GridRun[]): { preparing: number; episodes: number }[] {
  const prepared = new Set<string>();
  return runs.map(({ controller, config, varied }) => {
    const { run, once, sharedBy } = EFFORT[controller] ?? { run: 1, once: 0, sharedBy: 'r0' };
    const key = `${controller} ${varied.join()} ${sharedBy === 'seed' ? config.seed : config.simulator.sky.r0M}`;
    // The original PO4AO warms up on every sky anew.
    const preparing = prepared.has(key) && controller !== 'po4ao' ? 0 : once;
    prepared.add(key);
    return { preparing, episodes: (run * config.experiment.episodes) / 60 };
  });
}

const quoted = (word: string): string => (/^[\w./=,:-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function commandFor({ controller, name, config, varied, file }: GridRun, options: CompareOptions): string {
  const given = {
    controller,
    r0: config.simulator.sky.r0M,
    seed: config.seed,
    episodes: options.episodes,
    name,
    preset: options.preset,
    config: options.config,
    set: [...(options.set ?? []), ...varied],
    data: options.data,
    out: join(options.out, file),
  };
  const words = Object.entries(given).flatMap(([option, values]) =>
    [values ?? []].flat().flatMap((value) => [`--${option}`, quoted(String(value))]),
  );
  return ['pclb', 'run', ...words].join(' ');
}

async function stillToDo(runs: GridRun[], results: Store): Promise<GridRun[]> {
  const toDo: GridRun[] = [];
  for (const run of runs) {
    const done = await results.read(run.file, decodeResult);
    if (!done) toDo.push(run);
    else if (
      done.settingsId !== settingsIdOf(run) ||
      done.seed !== run.config.seed ||
      done.r0M !== run.config.simulator.sky.r0M
    ) {
      throw new InputError(
        `${results.pathOf(run.file)} was run with other settings; choose another --name or --out, or move it away`,
      );
    }
  }
  return toDo;
}

export async function compare(options: CompareOptions): Promise<void> {
  const grid = gridOf(options);
  const results = new Store(options.out);
  const runs = await stillToDo(grid, results);
  if (options.list) {
    const commands = runs.map((run) => commandFor(run, options));
    // An empty line would count as a task.
    if (commands.length > 0 || options.json) printResult(options, commands, commands.join('\n'));
    return;
  }

  const store = new Store(options.data);
  const signal = interruption();
  const bar = new ProgressBar();
  const efforts = effortsOf(runs);
  const total = efforts.reduce((sum, { preparing, episodes }) => sum + preparing + episodes, 0);
  let done = 0;
  try {
    for (const [index, run] of runs.entries()) {
      const { preparing, episodes } = efforts[index];
      const show = (phase: string, fraction: number): void => {
        const own =
          phase === 'episodes' ? preparing + fraction * episodes : phase === 'calibration' ? 0 : fraction * preparing;
        const share = (done + own) / total;
        bar.report('compare', share, `run ${index + 1} of ${runs.length}: ${phase} ${Math.floor(100 * fraction)}%`);
      };
      const planned = { ...run, preset: options.preset, out: { folder: results, file: run.file } };
      await (await keptRun(planned, store, { signal, report: show })).save();
      done += preparing + episodes;
    }
  } catch (error) {
    throw signal.aborted ? new Error('interrupted; the same command goes on from the last finished run') : error;
  } finally {
    bar.finish();
  }
  await report([options.out], options);
}
