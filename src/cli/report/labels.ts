// Calls each series by its name or its controller, and by as few settings as tell it from the others.
import { listSettings } from '../../config/index.js';
import { describeKind } from './controllers.js';
import { differingIn, type Series } from './series.js';
import { distinct, isShared, printable, showValue } from './settings.js';

const SETTINGS = listSettings();
const DEFAULTS = new Map(SETTINGS.map(({ key, schema }) => [key, JSON.stringify(schema.default ?? null)]));
// A setting comes before those that it implies, which the schema's order sees to for the rest.
const CAUSES_FIRST = ['preset', 'simulator.sensor.kind', 'scoredPolicy', ...DEFAULTS.keys()];

const PHRASES = new Map<string, (value: string) => string>(
  Object.entries({
    'simulator.sensor.kind': (kind: string) => `${kind} sensor`,
    'simulator.sensor.modulation': (radius: string) => `modulation ${radius}`,
    'experiment.episodes': (count: string) => `${count} ${count === '1' ? 'episode' : 'episodes'}`,
    reconstructor: (kind: string) => `${kind} reconstructor`,
    scoredPolicy: (id: string) => `policy ${id}`,
    version: (version: string) => (version === '1' ? 'settings not recorded' : ''),
  }),
);

function phrase(key: string, json: string): string {
  const value = showValue(json);
  return PHRASES.get(key)?.(value) ?? `${printable(key.replace(/^simulator\./, ''))} ${value}`;
}

/** Each key that tells apart two of `all` which `known` and the keys before it do not. */
function telling(all: Series[], keys: string[], known: string[] = []): string[] {
  const rank = (key: string): number => (CAUSES_FIRST.includes(key) ? CAUSES_FIRST.indexOf(key) : CAUSES_FIRST.length);
  const chosen: string[] = [];
  for (const key of keys.toSorted((a, b) => rank(a) - rank(b))) {
    const alike = Map.groupBy(all, ({ settings }) => [...known, ...chosen].map((other) => settings[other]).join());
    const isNeeded = (group: Series[]): boolean =>
      distinct(group.flatMap(({ settings }) => settings[key] ?? [])).length > 1;
    if (alike.values().some(isNeeded)) chosen.push(key);
  }
  return chosen;
}

function titleOf({ name, kind }: Series, all: Series[]): string {
  const { title } = describeKind(kind);
  if (name === undefined) return title;
  return all.some((other) => other.name === name && other.kind !== kind) ? `${name}: ${title}` : name;
}

/** A preset stands for its many settings, but only between benches that do differ. */
function withPresets(all: Series[]): Series[] {
  if (distinct(all.map(({ bench }) => bench)).length === 1) return all;
  return all.map((series) => {
    const [{ preset }] = series.runs;
    return preset ? { ...series, settings: { ...series.settings, preset: JSON.stringify(preset) } } : series;
  });
}

/** In the order of `series`, and no two the same. */
export function labelsOf(series: Series[]): string[] {
  const all = withPresets(series);
  const differing = differingIn(all);
  const shared = telling(
    all,
    differing.filter((key) => isShared(key) && key !== 'version'),
  );
  const labels = new Map<Series, string>();

  for (const [title, namesakes] of Map.groupBy(all, (one) => titleOf(one, all))) {
    const within = differingIn(namesakes);
    const leading = [...shared, 'reconstructor', 'version'];
    const keys = [...leading, ...telling(namesakes, within, leading)];
    for (const one of namesakes) {
      const isNotable = (key: string): boolean => {
        const value = one.settings[key];
        if (key === 'reconstructor') return value === '"learned"' && one.kind !== 'pclb';
        return differing.includes(key) && value !== DEFAULTS.get(key);
      };
      const said = keys.filter(
        (key) => key in one.settings && (within.includes(key) || (one.name === undefined && isNotable(key))),
      );
      const label = [title, ...said.map((key) => phrase(key, one.settings[key]))].filter(Boolean).join(', ');
      const taken = new Set(labels.values());
      let unique = label;
      for (let count = 2; taken.has(unique); count++) unique = `${label} (${count})`;
      labels.set(one, unique);
    }
  }
  return all.map((one) => labels.get(one)!);
}
