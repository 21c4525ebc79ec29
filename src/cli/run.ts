import { basename, dirname } from 'node:path';
import { describeBench } from '../config/index.js';
import { InputError } from '../errors.js';
import { convergedEpisodes, encodeResult, experimentConfig, runExperiment } from '../experiments/index.js';
import { Policies, readPolicyFile, Store } from '../store/index.js';
import { type CommonOptions, interruption, printResult, requireApart } from './output.js';
import { ProgressBar } from './progress.js';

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

export async function run(
  options: RunOptions & { policy?: string; reconstructor?: string; out?: string },
): Promise<void> {
  const config = configFor(options);
  const [store, { policy: file, reconstructor }] = [new Store(options.data), options];
  if (reconstructor && file === undefined) throw new InputError('--reconstructor is only for --policy');
  const target = { config, bench: describeBench(config) };
  const policy =
    file === undefined ? undefined : await readPolicyFile(file, target, new Policies(store), { reconstructor });
  requireApart(options.out, [options.policy, options.config]);
  // Opened first, so that a bad path does not cost a run.
  const out =
    options.out === undefined ? undefined : { folder: new Store(dirname(options.out)), name: basename(options.out) };
  const bar = new ProgressBar();
  const operation = { signal: interruption(), report: (name: string, fraction: number) => bar.report(name, fraction) };
  const result = await runExperiment({ controller: options.controller, config, policy }, store, operation).finally(() =>
    bar.finish(),
  );

  const { exposure: _, ...numbers } = result;
  const { controller, r0M, seed, strehl, episodes, integrator, learning, seconds } = result;
  const lines = [
    `${file ?? controller} at r0 = ${r0M} m, seed ${seed}: Strehl ratio ${strehl.toFixed(3)} over the last ${convergedEpisodes(episodes.length)} of ${episodes.length} episodes, in ${seconds.toFixed(0)} s`,
    `by episode: ${episodes.map((episode) => episode.strehl.toFixed(2)).join(' ')}`,
    integrator && `gain ${integrator.gain}, leak ${integrator.leak}, mode share ${integrator.modeShare}`,
    learning && `${learning.swaps} policy swaps, ${learning.refusals} refusals, ${learning.rollbacks} rollbacks`,
  ];
  printResult(options, numbers, lines.filter(Boolean).join('\n'));
  await out?.folder.write(out.name, encodeResult(result));
}
