// Decides an A/B test by the light alone. A reconstructor would favour the controller that acts on what it reads.
import { mean } from '../compute/index.js';
import type { Result } from '../protocol/index.js';
import { LEAST_DIFFRACTED } from '../rtc/index.js';
import type { TelemetrySample } from './telemetry-sample.js';

type Verdict = Result<'ab.run'>['verdict'];
type Measure = NonNullable<Verdict['measure']>;

export type Turn = Pick<TelemetrySample, Measure>;

/** With one turn for each round. */
export interface Side {
  name: string;
  turns: Turn[];
}

const IN_WORDS: Record<Measure, string> = { strehl: 'Strehl ratio', diffractedLight: 'diffracted light' };

/** Null unless every turn has it. */
export function meanOf({ turns }: Side, measure: Measure): number | null {
  const values = turns.map((turn) => turn[measure]);
  return values.every((value) => value !== null) ? mean(values) : null;
}

function measureFor(sides: Side[]): Measure | null {
  if (sides.every((side) => meanOf(side, 'strehl') !== null)) return 'strehl';
  const lights = sides.map((side) => meanOf(side, 'diffractedLight'));
  // One side above the floor shows that the sensor diffracts, so the other has lost the star's core.
  return lights.every((light) => light !== null) && Math.max(...lights) > LEAST_DIFFRACTED ? 'diffractedLight' : null;
}

/** Student's t for 95% on two sides. From three degrees of freedom on, Abramowitz and Stegun 26.7.5 is within 0.2%. */
function studentT(degrees: number): number {
  const series = [1.96, 2.372, 2.823, 2.556, 1.59].reduceRight((sum, term) => term + sum / degrees);
  return [12.706, 4.303].at(degrees - 1) ?? series;
}

/** Half of the 95% interval of their mean. */
function marginOf(values: number[]): number {
  const [centre, degrees] = [mean(values), values.length - 1];
  return studentT(degrees) * Math.sqrt(mean(values.map((value) => (value - centre) ** 2)) / degrees);
}

export function abVerdict(a: Side, b: Side): Verdict {
  const measure = measureFor([a, b]);
  if (!measure) {
    const summary = 'cannot tell: there is no Strehl ratio, and too little diffracted light to judge by';
    return { better: null, measure, difference: null, margin: null, summary };
  }
  // The two turns of a round share their seeing, so its slow changes drop out of their difference.
  const differences = a.turns.map((turn, round) => turn[measure]! - b.turns[round][measure]!);
  const difference = mean(differences);
  if (differences.length === 1) {
    const summary = `cannot tell: one round shows no scatter of the ${IN_WORDS[measure]}; ask for more rounds`;
    return { better: null, measure, difference, margin: null, summary };
  }
  const margin = marginOf(differences);
  const gap = `${Math.abs(difference).toPrecision(2)} ± ${margin.toPrecision(2)}`;
  if (Math.abs(difference) <= margin) {
    const summary = `no difference shown: the ${IN_WORDS[measure]} differs by ${gap}, within the scatter between rounds`;
    return { better: null, measure, difference, margin, summary };
  }
  const better = difference > 0 ? 'a' : 'b';
  const summary = `${better} (${{ a, b }[better].name}) is better: its ${IN_WORDS[measure]} is higher by ${gap}`;
  return { better, measure, difference, margin, summary };
}
