// The steps of a calibration that measure how the bench is laid out: pupil images, registration, optics and sky.
import {
  type Bundle,
  calibrationOf,
  cellsToLocate,
  countsPerElectronOf,
  noiseIn,
  registrationFrom,
  requireResponse,
  turbulentShape,
  UNFITTED,
} from '../calibration/index.js';
import { meanRow, median, mixRows, norm, Random } from '../compute/index.js';
import { type BenchDescription, signalProcessing } from '../hal/index.js';
import type { Needs, NumericsThread } from '../system/index.js';
import { canBeFitted, fittingShapes, framesForSkyMatrix } from '../twin/index.js';
import { drawInLock } from './bootstrap-episodes.js';
import { awaitedLater, untilAborted } from './operation.js';
import type { Probe } from './probe.js';

// Shapes this large leave the star no core, whose diffraction would blur the images' edges.
const FILLING_NM = 400;
const FILLING_SHAPES = 32;
// One actuator moves a small part of the pupil, so it can go further than a mode.
const LOCATING_POKES = 5;
const NOISE_FRAMES = 16;
// They share the frames of the regression. It is fixed, so that the result does not depend on the machine.
const TWINS = 2;

/** The mean light under shapes that fill the pupil images evenly. `still` are frames of the flat. */
export async function filledFrame(
  probe: Probe,
  { driven, dark }: Bundle,
  still: Float32Array[],
): Promise<Float32Array> {
  const random = new Random(0, 'pupil images');
  // In opposite pairs, so that their tilts light all images alike.
  const shapes = Array.from({ length: FILLING_SHAPES }, () =>
    turbulentShape(driven, FILLING_NM / probe.bench.mirror.unitNm, random),
  )
    .flatMap((shape) => [shape, mixRows([shape], [-1])])
    .map((shape) => probe.withinLimits(shape));
  const frames = await probe.lastFrames(shapes);
  requireResponse(noiseIn(frames), noiseIn(still));
  return mixRows([meanRow(frames), dark!], [1, -1]);
}

export async function locateMirror(probe: Probe, { driven }: Bundle): Promise<Bundle['registration']> {
  const { mirror, camera } = probe.bench;
  const cells = cellsToLocate(mirror.geometry, driven);
  const pokes = cells.map((poked) => Float32Array.from(driven, (_, cell) => Number(cell === poked)));
  const { rows, noise } = await probe.responses(pokes, LOCATING_POKES * probe.amplitude);
  return median(rows.map(norm)) > noise
    ? registrationFrom(cells, rows, signalProcessing(camera), mirror.geometry.actuatorsAcross)
    : undefined;
}

/** `meanwhile` has the bench while the frames are being fitted. */
export async function fitBench(
  probe: Probe,
  bundle: Bundle,
  numerics: NumericsThread,
  meanwhile: () => unknown,
): Promise<Partial<Bundle>> {
  const [{ bench }, { registration, driven, dark, readNoise }] = [probe, bundle];
  if (!registration || !canBeFitted(bench)) return UNFITTED;
  const shapes = fittingShapes(driven, bench.mirror.unitNm, new Random(0, 'optics')).map((shape) =>
    probe.withinLimits(shape),
  );
  const frames = await probe.settled(shapes, (frame) => mixRows([frame, dark!], [1, -1]));
  const countsPerElectron = countsPerElectronOf(await probe.flatFrames(NOISE_FRAMES), dark!, readNoise);
  const fit = awaitedLater(numerics.call.fitOptics(bench, { shapes, frames, registration, countsPerElectron }));
  // First, so that a fit that fails leaves nothing moving the mirror.
  await meanwhile();
  return { ...UNFITTED, ...(await fit) };
}

/** It moves no mirror. Undefined without a twin, or for a sensor of too many pixels. */
export async function regressOnTwin(
  { config, workers }: Needs<'config' | 'workers'>,
  bench: BenchDescription,
  bundle: Bundle,
  signal: AbortSignal,
): Promise<Float32Array | undefined> {
  const frames = framesForSkyMatrix(bundle);
  // For every mode that was measured, so that it holds for any cut-off. The expert needs no reconstructor.
  const controlledModes = bundle.modes!.count;
  const reconstructor = new Float32Array(controlledModes * bundle.reference!.length);
  const calibration = calibrationOf('', { ...bundle, controlledModes, reconstructor }, true);
  if (frames === 0) return undefined;
  const random = new Random(config.seed, 'sky reconstructor');
  using threads = new DisposableStack();
  const twins = Array.from({ length: TWINS }, () =>
    threads.use(workers.startTwin({ bench, calibration }, random.below(2 ** 31))),
  ).filter((twin) => twin !== undefined);
  if (twins.length === 0) return undefined;
  const episodesEach = Math.ceil(frames / config.bootstrap.episodeFrames / TWINS);
  const playing = twins.map((twin) => twin.call.skyEquations(drawInLock(config, random, episodesEach, true)));
  return await untilAborted(twins[0].call.skyMatrix(await untilAborted(Promise.all(playing), signal)), signal);
}
