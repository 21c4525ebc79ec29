// A run's settings as the report reads them: which are the sky's conditions, the bench's or a controller's own.
import { type StoredResult, UNPRINTABLE } from '../../experiments/index.js';
import { type Identity, identityOf } from '../../store/index.js';

export const R0 = 'simulator.sky.r0M';

const MAX_VALUE_LENGTH = 48;
const MAX_LISTED_NUMBERS = 4;

/** Every one of the sky's settings that is a number. */
export const isCondition = (key: string, value: string): boolean =>
  key.startsWith('simulator.sky.') && Number.isFinite(Number(value));

/** The simulator's files count by what they hold, which is `maps`, and not by where they lie. */
export const isMapPath = (key: string): boolean => /^simulator\..*File$/.test(key);

/** What a designer chooses of the sensor belongs to the rival, like its controller, and not to the bench. */
export const isOfBench = (key: string): boolean =>
  /^(bench|mirror|firstStage|simulator)\.|^(maps|setup|experiment\.changes)$/.test(key) &&
  !/^simulator\.(engine\.|sensor\.(kind|signal|modulation))/.test(key);

/** Those that bear on every controller. The others differ between two controllers as a matter of course. */
export const isShared = (key: string): boolean =>
  isOfBench(key) ||
  /^(simulator|calibration|loop|guard)\./.test(key) ||
  ['preset', 'version', 'methodVersion', 'experiment.episodes', 'training.episodeFrames'].includes(key);

export const distinct = <Value>(values: Value[]): Value[] => [...new Set(values)];

export const printable = (text: string): string => text.replaceAll(UNPRINTABLE, '\uFFFD');

/** All that makes two runs unlike, but for the seed. Of version 1 there are only hashes to go by. */
export function settingsOf(run: StoredResult): Identity {
  const { version, methodVersion, maps, reconstructor, scoredPolicy, setup, settingsId } = run;
  const { seed: _, ...own } = run.settings ?? { setup, settingsId };
  const known = { [R0]: run.r0M, 'experiment.episodes': run.episodes.length };
  return { ...identityOf(own), ...identityOf({ version, methodVersion, maps, reconstructor, scoredPolicy, ...known }) };
}

/** A value of an `Identity`, short enough for a label. */
export function showValue(json: string): string {
  const value: unknown = JSON.parse(json);
  if (Array.isArray(value) && value.length > MAX_LISTED_NUMBERS && value.every((item) => typeof item === 'number')) {
    const sorted = value.toSorted((a, b) => a - b).map((item) => Number(item.toPrecision(3)));
    return `${value.length} values from ${sorted[0]} to ${sorted.at(-1)}`;
  }
  const text = value === null || value === '' ? 'none' : typeof value === 'string' ? value : json;
  const half = MAX_VALUE_LENGTH / 2;
  return printable(text.length > MAX_VALUE_LENGTH ? `${text.slice(0, half)}…${text.slice(-half)}` : text);
}

export const tunedOf = ({ tuned, integrator }: StoredResult): Identity => identityOf(tuned ?? integrator ?? {});

/** Such as "gain 0.8". Where the runs were tuned differently, each run's value is given. */
export function tunedValues(runs: StoredResult[]): string[] {
  const tunings = runs.map(tunedOf);
  return distinct(tunings.flatMap(Object.keys)).flatMap((key) => {
    const values = tunings.map((tuning) => tuning[key] ?? 'null');
    if (values.every((value) => value === '[]')) return [];
    return `${printable(key)} ${(distinct(values).length > 1 ? values : [values[0]]).map(showValue).join(' / ')}`;
  });
}
