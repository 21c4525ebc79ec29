// The conditions of the sky that a report covers, and the sweeps that they form: one varies while the others stay.
import type { StoredResult } from '../../experiments/index.js';
import { distinct, isCondition, printable, R0, settingsOf } from './settings.js';

/** r0, and each other number of the sky that is not the same in all runs. Equal ones are one object. */
export type Conditions = Record<string, number>;

export interface Sweep {
  key: string;
  /** What is held meanwhile. */
  fixed: Conditions;
  points: Conditions[];
}

interface Quantity {
  noun: string;
  axis: string;
  show: (value: number) => string;
}

const QUANTITIES = new Map<string, Quantity>(
  Object.entries({
    r0M: { noun: 'r₀', axis: 'r₀ at 500 nm (m)', show: (value) => `r₀ = ${value} m` },
    magnitude: { noun: 'magnitude', axis: 'Magnitude of the guide star', show: (value) => `magnitude ${value}` },
    windMPerS: { noun: 'wind speed', axis: 'Wind speed (m/s)', show: (value) => `wind ${value} m/s` },
    windDirectionDeg: { noun: 'wind direction', axis: 'Wind direction (°)', show: (value) => `wind to ${value}°` },
    outerScaleM: { noun: 'outer scale', axis: 'Outer scale (m)', show: (value) => `L₀ = ${value} m` },
    boilingShare: { noun: 'boiling', axis: 'Share of the power that boils', show: (value) => `boiling ${value}` },
  } satisfies Record<string, Quantity>),
);

export function quantityOf(key: string): Quantity {
  const noun = printable(key.replace('simulator.sky.', ''));
  return QUANTITIES.get(noun) ?? { noun, axis: noun, show: (value) => `${noun} ${value}` };
}

export const without = (conditions: Conditions, keys: string[]): Conditions =>
  Object.fromEntries(Object.entries(conditions).filter(([key]) => !keys.includes(key)));

export const showConditions = (conditions: Conditions): string =>
  Object.entries(conditions)
    .map(([key, value]) => quantityOf(key).show(value))
    .join(', ');

/** Each set of conditions with its runs, in rising order. */
export function byConditions(runs: StoredResult[]): Map<Conditions, StoredResult[]> {
  const skies = new Map(runs.map((run) => [run, settingsOf(run)]));
  const stated = [...skies.values()].flatMap((sky) => Object.entries(sky).filter((entry) => isCondition(...entry)));
  const varied = [...Map.groupBy(stated, ([key]) => key)].flatMap(([key, entries]) =>
    entries.some(([, value]) => value !== entries[0][1]) ? key : [],
  );
  const keys = distinct([R0, ...varied]);
  const conditionsOf = (run: StoredResult): Conditions => {
    const sky = skies.get(run)!;
    return Object.fromEntries(keys.flatMap((key) => (key in sky ? [[key, Number(sky[key])]] : [])));
  };
  const groups = [...Map.groupBy(runs, (run) => JSON.stringify(conditionsOf(run))).values()];
  const order = (a: Conditions, b: Conditions): number => keys.map((key) => a[key] - b[key]).find(Boolean) ?? 0;
  return new Map(groups.map((own) => [conditionsOf(own[0]), own] as const).sort(([a], [b]) => order(a, b)));
}

function sweepsAlong(key: string, points: Conditions[]): Sweep[] {
  const lines = Map.groupBy(
    points.filter((point) => key in point),
    (point) => JSON.stringify(without(point, [key])),
  );
  return Array.from(lines.values(), (own) => ({ key, fixed: without(own[0], [key]), points: own }));
}

/** The longest first. A point that is on no line is a sweep by itself. */
export function sweepsOf(points: Conditions[]): Sweep[] {
  const lines = distinct(points.flatMap(Object.keys))
    .flatMap((key) => sweepsAlong(key, points))
    .filter((sweep) => sweep.points.length > 1);
  const alone = points.filter((point) => !lines.some((sweep) => sweep.points.includes(point)));
  return [...lines, ...sweepsAlong(R0, alone)].sort((a, b) => b.points.length - a.points.length);
}
