import { basename, dirname, parse } from 'node:path';
import { describeBench } from '../config/index.js';
import { InputError } from '../errors.js';
import { convergedEpisodes, experimentConfig, MAX_NAME_LENGTH, runName, UNPRINTABLE } from '../experiments/index.js';
import { Policies, readPolicyFile, Store } from '../store/index.js';
import { keptRun } from './kept-run.js';
import { type CommonOptions, interruption, printResult, requireApart } from './output.js';
import { ProgressBar } from './progress.js';
import { tunedValues } from './report/settings.js';

export interface RunOptions extends CommonOptions {
  controller: string;
  r0?: number;
  seed?: number;
  episodes?: number;
}

/** The short options are settings under other names, and win over `--set`. */
export function configFor({
  controller,
  r0,
  seed,
  episodes,
  set = [],
  ...sources
}: RunOptions): ReturnType<typeof experimentConfig> {
  const short = Object.entries({ 'simulator.sky.r0M': r0, seed, 'experiment.episodes': episodes });
  const assignments = short.flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}`));
  return experimentConfig(controller, { ...sources, set: [...set, ...assignments] });
}

export function checkedName(name: string | undefined): string | undefined {
  const { data, error } = runName.optional().safeParse(name);
  if (error) throw new InputError(`--name must be 1 to ${MAX_NAME_LENGTH} printable characters on one line`);
  return data;
}

function nameOfFile(path: string): string {
  const stem = parse(path).name.trim().slice(0, MAX_NAME_LENGTH);
  return stem.replaceAll(UNPRINTABLE, '?').trim() || 'policy';
}

export async function run(
  options: RunOptions & { name?: string; policy?: string; reconstructor?: string; out?: string },
): Promise<void> {
  const config = configFor(options);
  const [store, { controller, preset, policy: file, reconstructor }] = [new Store(options.data), options];
  const name = checkedName(options.name) ?? (file && nameOfFile(file));
  if (reconstructor && file === undefined) throw new InputError('--reconstructor is only for --policy');
  const target = { config, bench: describeBench(config) };
  const policy =
    file === undefined ? undefined : await readPolicyFile(file, target, new Policies(store), { reconstructor });
  requireApart(options.out, [options.policy, options.config]);
  // Opened first, so that a bad path does not cost a run.
  const out =
    options.out === undefined ? undefined : { folder: new Store(dirname(options.out)), file: basename(options.out) };
  const bar = new ProgressBar();
  const operation = { signal: interruption(), report: (step: string, fraction: number) => bar.report(step, fraction) };
  const { result, policyFile, save } = await keptRun(
    { controller, config, policy, name, preset, out },
    store,
    operation,
  ).finally(() => bar.finish());

  const { exposure: _, ...numbers } = result;
  const { r0M, seed, strehl, episodes, learning, seconds } = result;
  const lines = [
    `${name ?? controller} at r0 = ${r0M} m, seed ${seed}: Strehl ratio ${strehl.toFixed(3)} over the last ${convergedEpisodes(episodes.length)} of ${episodes.length} episodes, in ${seconds.toFixed(0)} s`,
    `by episode: ${episodes.map((episode) => episode.strehl.toFixed(2)).join(' ')}`,
    tunedValues([result]).join(', '),
    learning && `${learning.swaps} policy swaps, ${learning.refusals} refusals, ${learning.rollbacks} rollbacks`,
    policyFile && `trained policy: ${policyFile}`,
  ];
  // First, so that a full disk does not cost the numbers.
  printResult(options, { ...numbers, policyFile }, lines.filter(Boolean).join('\n'));
  await save();
}
