// Grades a calibration against the bench, by a few pokes that it was not made from.
import {
  type Bundle,
  compareReadings,
  type Grade,
  gradeProblem,
  type Linearity,
  linearityOf,
  reconstructedProblem,
  requireClear,
  requireUnsaturated,
  signalToNoiseOf,
  whiteShape,
} from '../calibration/index.js';
import { meanRow, mixRows, norm, Random, rowsOf, timesRows } from '../compute/index.js';
import { commandOf, firstModes } from '../optics/index.js';
import type { Probe } from './probe.js';

const MIXES = 2;

export async function measureLinearity(probe: Probe, { driven }: Bundle): Promise<Linearity> {
  const shape = whiteShape(driven, 1, new Random(0, 'linearity'));
  const half = mixRows([shape], [0.5]);
  const { rows, frames } = await probe.pushPull([half, shape, half]);
  if (probe.bench.camera.delivers === 'pixels') requireUnsaturated(frames);
  return linearityOf(
    rows[1],
    [rows[0], rows[2]].map((row) => mixRows([row], [2])),
  );
}

/** The bundle is whole, and has an interaction matrix if its camera gives pixels. */
export async function checkOnBench(
  probe: Probe,
  bundle: Bundle,
  { linearity, noise }: Linearity,
  mostOffsetNm: number,
): Promise<{ grade: Grade; problem?: string }> {
  const { camera, mirror } = probe.bench;
  const basis = firstModes(bundle.modes!, bundle.controlledModes!);
  const hasPixels = camera.delivers === 'pixels';
  // A frame that is an observation shows the opposite of the mirror's shape.
  const [interaction, reconstructor] = hasPixels
    ? [bundle.interaction!, bundle.reconstructor!]
    : [basis.commands, basis.analysers].map((matrix) => mixRows([matrix], [-1]));
  const responses = rowsOf(interaction, reconstructor.length / basis.count).slice(0, basis.count);
  const sizes = responses.map(norm);
  const signalToNoise = signalToNoiseOf(Math.min(...sizes), noise);
  if (hasPixels) requireClear(signalToNoise);

  const read = (signal: Float32Array): Float32Array => timesRows(reconstructor, signal);
  const random = new Random(0, 'check');
  const mixes = Array.from({ length: MIXES }, () =>
    random.normals(basis.count).map((draw) => Math.sign(draw) / Math.sqrt(basis.count)),
  );
  const { rows, middle } = await probe.pushPull(mixes.map((mix) => commandOf(basis, mix)));
  const expected = mixes.map((mix) => read(mixRows(responses, mix)));
  const { gain, error, suspect: mode } = compareReadings(rows.map(read), expected, sizes);

  // One mode gone wrong is lost among all the others, so the likeliest is poked alone.
  const alone = await probe.pushPull([rowsOf(basis.commands, bundle.flat.length)[mode]]);
  const shortfall = read(responses[mode])[mode] - read(alone.rows[0])[mode] / gain;
  const suspect = { mode, gain: 1 - shortfall, doubt: noise / (sizes[mode] * Math.abs(gain)) };
  const flat = meanRow([middle, alone.middle]);
  const offsetNm = mirror.unitNm * norm(read(hasPixels ? mixRows([flat, bundle.reference!], [1, -1]) : flat));

  const grade = { pokeNm: probe.pokeNm, linearity, signalToNoise, gain, error, offsetNm };
  const problem = hasPixels ? gradeProblem(grade, suspect, mostOffsetNm) : reconstructedProblem(grade, suspect);
  return { grade, problem };
}
