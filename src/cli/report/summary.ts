// From single runs to the numbers of the report: one cell for each series and set of conditions, over its seeds.
import { mean } from '../../compute/index.js';
import { type Exposure, stackExposures, type StoredResult } from '../../experiments/index.js';
import { byConditions, type Conditions } from './conditions.js';
import { labelsOf } from './labels.js';
import { type Series, seriesOf } from './series.js';
import { type Stroke, strokesOf } from './strokes.js';

/** A series as it is shown. */
export type Curve = Series & { label: string; stroke: Stroke };

export type Spread = Record<'mean' | 'min' | 'max', number>;

/** One entry of a table, or one point of a figure. */
export interface Placed {
  curve: Curve;
  conditions: Conditions;
}

export interface Cell extends Placed {
  /** One for each seed, in their order. */
  runs: StoredResult[];
  seeds: number[];
  strehl: Spread;
  exposure: Exposure;
}

export interface Study {
  curves: Curve[];
  points: Conditions[];
  cells: Cell[];
}

export const spreadOf = (values: number[]): Spread => ({
  mean: mean(values),
  min: Math.min(...values),
  max: Math.max(...values),
});

export function studyOf(results: StoredResult[]): Study {
  const series = seriesOf(results);
  const [labels, strokes, points] = [labelsOf(series), strokesOf(series), byConditions(results)];
  const curves = series.map((one, index) => ({ ...one, label: labels[index], stroke: strokes[index] }));
  const cells = curves.flatMap((curve) =>
    [...points].flatMap(([conditions, there]) => {
      const own = curve.runs.filter((run) => there.includes(run));
      // A run that is given twice counts once.
      const runs = Array.from(Map.groupBy(own, ({ seed }) => seed).values(), ([first]) => first);
      if (runs.length === 0) return [];
      runs.sort((a, b) => a.seed - b.seed);
      const exposure = stackExposures(runs.map((run) => run.exposure));
      const seeds = runs.map(({ seed }) => seed);
      return { curve, conditions, runs, seeds, strehl: spreadOf(runs.map(({ strehl }) => strehl)), exposure };
    }),
  );
  return { curves, points: [...points.keys()], cells };
}
