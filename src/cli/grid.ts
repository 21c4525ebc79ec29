// The runs of a comparison: seeds × varied settings × controllers × r0, each checked and with a file of its own.
import { withSettings } from '../config/index.js';
import { InputError } from '../errors.js';
import { type Experiment, METHODS, requireRunnable, settingsIdOf } from '../experiments/index.js';
import { digest } from '../formats/index.js';
import type { CommonOptions } from './output.js';
import { checkedName, configFor } from './run.js';
import { type Axis, parseAxes } from './vary.js';

const MAX_RUNS = 5000;
// File systems take 255 bytes, and the endings of a checksum and of an unfinished file need their share.
const MAX_STEM_LENGTH = 180;
const MAX_WORD_LENGTH = 32;
const [R0, SEED] = ['simulator.sky.r0M', 'seed'];

export interface GridOptions extends CommonOptions {
  controllers?: string[];
  r0?: number[];
  seeds?: number[];
  episodes?: number;
  vary?: string[];
  name?: string;
}

export interface GridRun extends Experiment {
  name?: string;
  /** Each is `path.to.key=VALUE`. */
  varied: string[];
  file: string;
}

type Unfiled = Omit<GridRun, 'file'>;

/** Text that is not a plain word gets its hash, so that no two share a file even where case is ignored. */
function fileWord(text: string): string {
  if (/^[a-z0-9.-]+$/.test(text) && text.length <= MAX_WORD_LENGTH) return text;
  const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  return [words.join('-').slice(-MAX_WORD_LENGTH), digest(text).slice(0, 8)].filter(Boolean).join('-');
}

function fileOf({ controller, config, name, varied }: Unfiled): string {
  const parts = [
    controller,
    ...(name === undefined ? [] : [fileWord(name)]),
    ...varied.map((assignment) => assignment.replace(/=(.*)/, (_, value: string) => `-${fileWord(value)}`)),
  ].join('_');
  const stem = parts.length > MAX_STEM_LENGTH ? `${parts.slice(0, MAX_STEM_LENGTH - 13)}-${digest(parts)}` : parts;
  return `${stem}_r0-${config.simulator.sky.r0M}_seed-${config.seed}.json`;
}

function axesOf({ vary = [], set = [], r0, seeds, episodes }: GridOptions): Axis[] {
  const short: [string, string, unknown][] = [
    [R0, '--r0', r0],
    [SEED, '--seeds', seeds],
    ['experiment.episodes', '--episodes', episodes],
  ];
  return parseAxes(vary, [
    ...set.map((assignment): [string, string] => [assignment.split('=')[0].trim(), '--set']),
    ...short.flatMap(([key, option, value]): [string, string][] => (value === undefined ? [] : [[key, option]])),
  ]);
}

/** r0 and the seed are axes of every comparison, and `--vary` is only another way to give their values. */
function numbersOf(axes: Axis[], key: string): number[] | undefined {
  const values = axes.find((axis) => axis.key === key)?.values;
  return values?.map((text, index) => {
    if (!Number.isFinite(Number(text))) throw new InputError(`--vary ${key} needs numbers, not ${text}`);
    if (values.slice(0, index).map(Number).includes(Number(text)))
      throw new InputError(`--vary ${key} has ${text} twice`);
    return Number(text);
  });
}

/** By the settings that they come to, since 3 and 3.0 are one value, and an experiment overrides some settings. */
function requireDistinct(variants: Unfiled[][]): void {
  const seen = new Map<string, string>();
  for (const runs of variants) {
    const [id, text] = [runs.map(settingsIdOf).join(), runs[0].varied.join(' ')];
    if (seen.has(id)) throw new InputError(`--vary gives the same runs for ${seen.get(id)} as for ${text}`);
    seen.set(id, text);
  }
}

/** Seed by seed, so that an unfinished comparison is still a whole one of fewer seeds. */
export function gridOf(options: GridOptions): GridRun[] {
  const [all, name, controllers] = [axesOf(options), checkedName(options.name), options.controllers ?? METHODS];
  const seeings = options.r0 ?? numbersOf(all, R0) ?? [0.05, 0.07, 0.1, 0.16];
  const seeds = options.seeds ?? numbersOf(all, SEED) ?? [1, 2, 3];
  const axes = all.filter(({ key }) => key !== R0 && key !== SEED);

  const sizes = [controllers, seeings, seeds, ...axes.map(({ values }) => values)].map(({ length }) => length);
  const count = sizes.reduce((product, size) => product * size);
  if (count > MAX_RUNS)
    throw new InputError(`this comparison has ${sizes.join(' × ')} = ${count} runs, over the limit of ${MAX_RUNS}`);

  const combinations = axes.reduce<string[][]>(
    (partial, { key, values }) => partial.flatMap((varied) => values.map((value) => [...varied, `${key}=${value}`])),
    [[]],
  );
  const variants = combinations.map((varied) => {
    const first = { ...options, set: [...(options.set ?? []), ...varied], r0: seeings[0], seed: seeds[0] };
    return controllers.map((controller) => ({ controller, name, varied, config: configFor({ ...first, controller }) }));
  });
  variants.flat().forEach(requireRunnable);
  requireDistinct(variants);

  // Loading is slow, and neither r0 nor the seed implies another setting.
  return seeds.flatMap((seed) =>
    variants.flat().flatMap((variant) =>
      seeings.map((r0M) => {
        const run = { ...variant, config: withSettings(variant.config, { seed, simulator: { sky: { r0M } } }) };
        return { ...run, file: fileOf(run) };
      }),
    ),
  );
}
