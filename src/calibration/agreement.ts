// Whether a reconstructor from elsewhere reads this bench: its whole product with a measured interaction matrix.
import { dotsOfRows, Matrix, mixesOfRows, norm, rowsOf } from '../compute/index.js';
import type { ModalBasis } from '../optics/index.js';
import type { Bundle } from './calibration.js';
import { MOST_GAIN } from './grade.js';

// Between 1 and the half that comes of taking a mirror's surface for its wavefront.
const LEAST_USUAL_GAIN = 0.6;
// A regularised reconstructor may pass over some modes, but must turn none round. An inverse reads them all.
const LEAST_GAIN = { reconstructor: -0.1, interaction: 0.3 };
// Two modes turned into each other by 24°.
const MOST_CROSSTALK = 0.4;
// Of a mode's power.
const LEAST_MEASURED_SHARE = 0.99;

export interface Agreement {
  gain: number;
  error: number;
  problem?: string;
}

/** `isWhole` unless some of `modes` reach outside those that were measured. */
export function interactionIn(modes: ModalBasis, measured: Bundle): { interaction: Float32Array; isWhole: boolean } {
  const [old, interaction] = [measured.modes!, measured.interaction!];
  if (old.count === modes.count && old.commands.every((value, index) => value === modes.commands[index]))
    return { interaction, isWhole: true };
  const rows = rowsOf(interaction, interaction.length / old.count);
  const cells = modes.actuatorsAcross ** 2;
  const mixes = dotsOfRows(rowsOf(modes.commands, cells), rowsOf(old.analysers, cells));
  return {
    interaction: mixesOfRows(rows, mixes),
    isWhole: Matrix.mul(mixes, mixes)
      .sum('row')
      .every((share) => share > LEAST_MEASURED_SHARE),
  };
}

/** `source` is what was brought: the reconstructor itself, or the interaction matrix that it is the inverse of. */
export function agreementOf(
  { reconstructor, controlledModes: count }: Pick<Bundle, 'reconstructor' | 'controlledModes'>,
  measured: Float32Array,
  source: keyof typeof LEAST_GAIN,
): Agreement {
  const pixels = reconstructor!.length / count!;
  const responses = rowsOf(measured, pixels).slice(0, count);
  const sizes = responses.map(norm);
  const product = dotsOfRows(responses, rowsOf(reconstructor!, pixels));
  const readings = product.to2DArray().map((read, mode) => {
    // Noise shows most in the modes that the sensor sees least, so those count for less.
    const others = read.map((value, other) => (other === mode ? 0 : value * Math.min(1, sizes[other] / sizes[mode])));
    const [gain, leaked] = [read[mode], others.reduce((sum, value) => sum + value ** 2, 0)];
    // Regularising leaves a symmetric product with eigenvalues from 0 to 1, which leaks up to this much.
    const allowed = source === 'reconstructor' ? Math.max(0, gain * (1 - gain)) : 0;
    return { mode, read, others, gain, leaked, crosstalk: Math.sqrt(Math.max(0, leaked - allowed)) };
  });
  const gain = readings.map((reading) => reading.gain).sort((a, b) => a - b)[Math.floor(0.75 * count!)];
  const error = Math.sqrt(readings.reduce((sum, { leaked }) => sum + leaked, 0) / count!);

  const scaled = (value: number): string =>
    `as ${value.toPrecision(2)} times what the measured interaction matrix has; check its sign, units and pixel order`;
  const mixed = readings.find(
    ({ crosstalk, gain: own }) => !(crosstalk <= MOST_CROSSTALK * Math.max(1, Math.abs(own))),
  );
  if (mixed) {
    const leaks = mixed.others.map(Math.abs);
    const other = leaks.indexOf(Math.max(...leaks));
    const problem =
      `it reads the measured mode ${mixed.mode} as ${mixed.gain.toFixed(2)} of itself and ${mixed.read[other]?.toFixed(2)} of mode ${other}; ` +
      'check the order of its modes, actuators and pixels';
    return { gain, error, problem };
  }
  const odd = readings.find((reading) => !(reading.gain >= LEAST_GAIN[source] && reading.gain <= MOST_GAIN));
  if (odd) return { gain, error, problem: `it reads mode ${odd.mode} ${scaled(odd.gain)}` };
  return { gain, error, problem: gain >= LEAST_USUAL_GAIN ? undefined : `it reads the modes ${scaled(gain)}` };
}
