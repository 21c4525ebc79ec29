// Says in what a report's series are unlike, so that no comparison is taken for a fairer one than it is.
import { differingIn } from './series.js';
import { distinct, isOfBench, isShared, printable } from './settings.js';
import type { Curve } from './summary.js';

const MAX_LISTED_KEYS = 8;

export interface Differences {
  /** Settings that bear on every controller, or that differ between the series of one. */
  keys: string[];
  /** Those that differ only from one controller to another. */
  betweenControllers: string[];
  /** Sentences, for where the benches are not known to be the same. */
  warnings: string[];
}

export function listKeys(keys: string[]): string {
  const more = keys.length > MAX_LISTED_KEYS ? ` and ${keys.length - MAX_LISTED_KEYS} more` : '';
  return printable(keys.slice(0, MAX_LISTED_KEYS).join(', ')) + more;
}

function warningsOf(curves: Curve[], keys: string[]): string[] {
  if (distinct(curves.map(({ bench }) => bench)).length === 1) return [];
  const ofBench = keys.filter((key) => isOfBench(key) && key !== 'setup');
  const unrecorded = curves.filter(({ runs }) => !runs[0].settings);
  return [
    ...(ofBench.length > 0 ? [`These runs are not all on one bench. They differ in ${listKeys(ofBench)}.`] : []),
    ...unrecorded.map(
      ({ label, runs }) =>
        `"${label}" may be on another bench: a result of version 1 says only "${printable(runs[0].summary)}".`,
    ),
  ];
}

export function differencesOf(curves: Curve[]): Differences {
  const withinKinds = [...Map.groupBy(curves, ({ kind }) => kind).values()].flatMap(differingIn);
  const all = differingIn(curves).sort();
  const keys = all.filter((key) => isShared(key) || withinKinds.includes(key));
  return { keys, betweenControllers: all.filter((key) => !keys.includes(key)), warnings: warningsOf(curves, keys) };
}
