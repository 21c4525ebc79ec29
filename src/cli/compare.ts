// Controllers × r0 × seeds. Each cell is one run and one file, so the work can be interrupted or spread over machines.
import { join } from 'node:path';
import { InputError } from '../errors.js';
import {
  decodeResult,
  encodeResult,
  type Experiment,
  METHODS,
  runExperiment,
  settingsIdOf,
} from '../experiments/index.js';
import { Store } from '../store/index.js';
import { type CommonOptions, interruption, printResult } from './output.js';
import { ProgressBar } from './progress.js';
import { report } from './report/command.js';
import { configFor } from './run.js';

interface CompareOptions extends CommonOptions {
  controllers?: string[];
  r0: number[];
  seeds: number[];
  episodes?: number;
  out: string;
  list?: boolean;
}

interface Cell extends Experiment {
  file: string;
}

// Roughly how long each takes, for the time left: a run, and the tuning or bootstrap that the first of its kind needs.
const EFFORT: Partial<Record<string, { run: number; once: number; sharedBy: 'seed' | 'r0' }>> = {
  integrator: { run: 1, once: 5, sharedBy: 'r0' },
  ideal: { run: 0.7, once: 3.5, sharedBy: 'r0' },
  pclb: { run: 3, once: 3.5, sharedBy: 'seed' },
  'pclb-linear': { run: 5, once: 3.5, sharedBy: 'seed' },
  po4ao: { run: 5, once: 2.5, sharedBy: 'r0' },
};

function effortsOf(cells: Cell[]): { preparing: number; episodes: number }[] {
  const prepared = new Set<string>();
  return cells.map(({ controller, config }) => {
    const { run, once, sharedBy } = EFFORT[controller] ?? { run: 1, once: 0, sharedBy: 'r0' };
    const key = `${controller} ${sharedBy === 'seed' ? config.seed : config.simulator.sky.r0M}`;
    // The original PO4AO warms up on every sky anew.
    const preparing = prepared.has(key) && controller !== 'po4ao' ? 0 : once;
    prepared.add(key);
    return { preparing, episodes: (run * config.experiment.episodes) / 60 };
  });
}

const quoted = (word: string): string => (/^[\w./=,:-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function commandFor({ controller, config, file }: Cell, options: CompareOptions): string {
  const given = {
    controller,
    r0: config.simulator.sky.r0M,
    seed: config.seed,
    episodes: options.episodes,
    preset: options.preset,
    config: options.config,
    set: options.set,
    data: options.data,
    out: join(options.out, file),
  };
  const words = Object.entries(given).flatMap(([name, values]) =>
    [values ?? []].flat().flatMap((value) => [`--${name}`, quoted(String(value))]),
  );
  return ['pclb', 'run', ...words].join(' ');
}

async function cellsToDo(options: CompareOptions, results: Store): Promise<Cell[]> {
  const cells = options.seeds.flatMap((seed) =>
    (options.controllers ?? METHODS).flatMap((controller) =>
      options.r0.map((r0) => ({
        controller,
        config: configFor({ ...options, controller, r0, seed }),
        file: `${controller}_r0-${r0}_seed-${seed}.json`,
      })),
    ),
  );
  const toDo: Cell[] = [];
  for (const cell of cells) {
    const done = await results.read(cell.file, decodeResult);
    if (!done) toDo.push(cell);
    else if (
      done.settingsId !== settingsIdOf(cell) ||
      done.seed !== cell.config.seed ||
      done.r0M !== cell.config.simulator.sky.r0M
    ) {
      throw new InputError(
        `${join(options.out, cell.file)} was run with other settings; choose another --out, or move it away`,
      );
    }
  }
  return toDo;
}

export async function compare(options: CompareOptions): Promise<void> {
  const results = new Store(options.out);
  const cells = await cellsToDo(options, results);
  if (options.list) {
    const commands = cells.map((cell) => commandFor(cell, options));
    return printResult(options, commands, commands.join('\n'));
  }

  const store = new Store(options.data);
  const signal = interruption();
  const bar = new ProgressBar();
  const efforts = effortsOf(cells);
  const total = efforts.reduce((sum, { preparing, episodes }) => sum + preparing + episodes, 0);
  let done = 0;
  try {
    for (const [index, cell] of cells.entries()) {
      const { preparing, episodes } = efforts[index];
      const show = (phase: string, fraction: number): void => {
        const own =
          phase === 'episodes' ? preparing + fraction * episodes : phase === 'calibration' ? 0 : fraction * preparing;
        const share = (done + own) / total;
        bar.report('compare', share, `run ${index + 1} of ${cells.length}: ${phase} ${Math.floor(100 * fraction)}%`);
      };
      await results.write(cell.file, encodeResult(await runExperiment(cell, store, { signal, report: show })));
      done += preparing + episodes;
    }
  } catch (error) {
    throw signal.aborted ? new Error('interrupted; the same command goes on from the last finished run') : error;
  } finally {
    bar.finish();
  }
  await report([options.out], options);
}
