// Sorts runs into series. Those of one series differ in nothing but the seed and the conditions of the sky.
import type { StoredResult } from '../../experiments/index.js';
import { digest } from '../../formats/index.js';
import type { Identity } from '../../store/index.js';
import { kindOf, rankOf } from './controllers.js';
import { distinct, isCondition, isMapPath, isOfBench, settingsOf } from './settings.js';

export interface Series {
  controller: string;
  kind: string;
  name?: string;
  /** It lacks a key only if that says nothing of this series. */
  settings: Identity;
  /** Equal for series that have the same telescope, mirror, camera and sky. */
  bench: string;
  runs: StoredResult[];
}

const naturally = new Intl.Collator('en', { numeric: true }).compare;

const picked = (settings: Identity, isWanted: (key: string, value: string) => boolean): Identity =>
  Object.fromEntries(Object.entries(settings).filter(([key, value]) => isWanted(key, value)));

/** Those that are known of at least two of `all`, and are not the same. */
export function differingIn(all: Pick<Series, 'settings'>[]): string[] {
  return distinct(all.flatMap(({ settings }) => Object.keys(settings))).filter(
    (key) => distinct(all.flatMap(({ settings }) => settings[key] ?? [])).length > 1,
  );
}

function identify(run: StoredResult): string {
  const { controller, name, warmUpStrehls, exposure } = run;
  const settings = picked(settingsOf(run), (key, value) => !isCondition(key, value) && !isMapPath(key));
  // The settings fix these shapes, unless a file was edited.
  return digest([controller, name, settings, warmUpStrehls?.length, exposure.side, Object.keys(exposure.images)]);
}

export function seriesOf(runs: StoredResult[]): Series[] {
  const groups = [...Map.groupBy(runs, identify).values()].map((own) => ({
    own,
    stated: picked(settingsOf(own[0]), (key, value) => !isCondition(key, value)),
  }));
  // An optional setting that is left out differs from one that is given.
  const keys = groups.flatMap(({ own, stated }) => (own[0].settings ? Object.keys(stated) : []));
  const unset = Object.fromEntries(keys.map((key) => [key, 'null']));

  const all = groups.map(({ own, stated }): Series => {
    const [{ controller, name, settings: areKnown }] = own;
    const settings = { ...(areKnown && unset), ...stated };
    // It has neither, which does not set its bench apart.
    if (controller === 'ideal') for (const key of ['simulator.sensor.kind', 'reconstructor']) delete settings[key];
    const bench = digest(picked(stated, (key) => isOfBench(key) && !isMapPath(key)));
    return { controller, kind: kindOf(own[0]), name, settings, bench, runs: own };
  });

  const differing = differingIn(all);
  const sortKey = ({ kind, name = '', settings }: Series): string =>
    [kind, name, Number(settings.reconstructor === '"learned"'), ...differing.map((key) => settings[key])].join(' ');
  return all.sort((a, b) => rankOf(a.kind) - rankOf(b.kind) || naturally(sortKey(a), sortKey(b)));
}
