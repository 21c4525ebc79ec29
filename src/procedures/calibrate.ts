// Measures a bench through the HAL, step by step. An unsound result is refused with a `ValidationError`.
import {
  blankBundle,
  type Bundle,
  deadCells,
  delayOf,
  hadamardSign,
  lackingSteps,
  measuredGeometry,
  obstructionFill,
  pixelVariance,
  pupilImagesIn,
  readBasisFile,
  requireOrientation,
  requireResponse,
  requireUnsaturated,
  slantedWave,
  UNFITTED,
  validPixelsOf,
  withModes,
  withPupils,
} from '../calibration/index.js';
import { joinRows, mean, meanRow, median, mixRows, norm, rowsOf } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import type { CameraDescription } from '../hal/index.js';
import { actuatorCells } from '../optics/index.js';
import { type CalibrationStep, models } from '../protocol/index.js';
import { LightMeter } from '../rtc/index.js';
import type { Needs, NumericsThread } from '../system/index.js';
import { twinProblem, wantsTwin } from '../twin/index.js';
import { type Operation, progressOf, untilAborted } from './operation.js';
import { Probe } from './probe.js';
import { filledFrame, fitBench, locateMirror, regressOnTwin } from './survey.js';

const STILL_FRAMES = 64;
const LEAST_LIGHT_SIGMAS = 10;
// Of the signal. A few nm of aberration change it by this much.
const MOST_REFERENCE_DRIFT = 0.03;
const WORKING_GAIN = 0.6;
// Roughly how long each takes, for the progress bar.
const EFFORT: Record<CalibrationStep, number> = {
  dark: 1,
  pupils: 1,
  reference: 1,
  delay: 2,
  actuators: 12,
  registration: 1,
  optics: 12,
  basis: 4,
  matrix: 10,
  reconstructor: 2,
  sky: 20,
};

export type Calibrating = Needs<'config' | 'bench' | 'describedBench' | 'loop' | 'light' | 'workers'>;

/** Imported modes are kept. The sky's reconstructor follows by itself, where the bench needs one. */
export function wholeCalibration({ config, bench }: Needs<'config' | 'bench'>, base: Bundle): CalibrationStep[] {
  const isLeftOut = (step: CalibrationStep): boolean =>
    (step === 'actuators' && !(config.calibration.findDeadActuators && bench.camera.delivers === 'pixels')) ||
    step === 'sky' ||
    (step === 'basis' && base.basisKind === 'imported' && config.calibration.basis !== 'file');
  return models.calibrationStep.options.filter((step) => !isLeftOut(step));
}

export async function withActuators(
  bundle: Bundle,
  driven: Uint8Array,
  system: Needs<'bench'>,
  numerics: NumericsThread,
): Promise<Bundle> {
  if (driven.every((works, cell) => works === bundle.driven[cell])) return bundle;
  const imported = bundle.basisKind === 'imported' ? rowsOf(bundle.modes!.commands, driven.length) : undefined;
  const changed = { ...bundle, driven };
  const geometry = measuredGeometry(changed, system.bench);
  return withModes(changed, imported && (await numerics.call.basisFromCommands(geometry, imported)));
}

export async function withReconstructor(
  bundle: Bundle,
  { config, bench }: Needs<'config' | 'bench'>,
  numerics: NumericsThread,
): Promise<Bundle> {
  const { cutOff, maxCondition } = config.calibration;
  const { count } = bundle.modes!;
  if (cutOff > count)
    throw new ValidationError(`calibration.cutOff is ${cutOff}, but only ${count} modes were measured`);
  const controlledModes = cutOff || count;
  if (bench.camera.delivers === 'reconstructed') return { ...bundle, controlledModes };
  if (!bundle.interaction)
    throw new ValidationError('there is no interaction matrix to invert; run the step "matrix" too');
  const rows = rowsOf(bundle.interaction, bundle.interaction.length / count).slice(0, controlledModes);
  return { ...bundle, controlledModes, ...(await numerics.call.invertInteraction(rows, maxCondition)) };
}

/** The rms of the light in the pupil images, or 0 while those are not known. */
function darkNoiseOf(frames: Float32Array[], camera: CameraDescription): number {
  const meter = new LightMeter(camera, meanRow(frames));
  return Math.sqrt(mean(frames.map((frame) => meter.light(frame) ** 2))) || 0;
}

/** Each step gives the parts that it has found. */
class Steps implements Record<CalibrationStep, () => Promise<Partial<Bundle>>> {
  private freshModel: Bundle['model'];
  private darkFrames: Float32Array[] | undefined;
  private zonal: Promise<{ cells: number[]; rows: Float32Array[]; noise: number }> | undefined;

  constructor(
    private readonly system: Calibrating,
    private readonly bundle: Bundle,
    private readonly probe: Probe,
    private readonly numerics: NumericsThread,
    private readonly wanted: CalibrationStep[],
  ) {}

  async dark(): Promise<Partial<Bundle>> {
    await this.system.light.select('dark');
    const frames = (this.darkFrames = await this.probe.flatFrames(STILL_FRAMES));
    const dark = meanRow(frames);
    return {
      dark,
      darkNoise: darkNoiseOf(frames, this.probe.bench.camera),
      readNoise: Math.sqrt(pixelVariance(frames) / dark.length),
    };
  }

  async pupils(): Promise<Partial<Bundle>> {
    const { bundle, system } = this;
    const { camera } = system.describedBench;
    await this.lightUp();
    const still = await this.probe.flatFrames(STILL_FRAMES / 4);
    this.requireLight(meanRow(still), { ...camera, pupils: [] });
    requireUnsaturated(still);
    const light = await filledFrame(this.probe, bundle, still);
    // The simulator's description of its own sensor needs no check.
    const pupils = system.bench.wiring ? pupilImagesIn(light, camera) : camera.pupils;
    const lampFill = obstructionFill(light, { ...camera, pupils }, system.bench.mirror.geometry.obstruction);
    if (camera.pupils.length > 0) return { lampFill };
    const darkNoise = this.darkFrames
      ? darkNoiseOf(this.darkFrames, { ...camera, pupils })
      : bundle.readNoise! * Math.sqrt(still[0].length);
    return withPupils({ ...bundle, darkNoise, lampFill }, pupils);
  }

  async reference(): Promise<Partial<Bundle>> {
    const { config } = this.system;
    await this.lightUp();
    const frames = await this.probe.flatFrames(STILL_FRAMES);
    const frame = meanRow(frames);
    this.requireLight(frame, this.probe.bench.camera);
    requireUnsaturated(frames);
    const validPixels = validPixelsOf(await this.probe.lightIn(frame), config.calibration.validThreshold);
    const reference = await this.probe.signalOf(frame, validPixels);
    // A twin with the static aberration of the old reference would teach a reconstructor to hold the difference.
    const { model, reference: old, referenceDrift: before = 0 } = this.bundle;
    if (!model) return { validPixels, reference };
    const referenceDrift = before + (old ? norm(mixRows([reference, old], [1, -1])) / norm(reference) : 1);
    const isStale = referenceDrift > MOST_REFERENCE_DRIFT && !this.wanted.includes('optics');
    return { validPixels, reference, referenceDrift, ...(isStale && (await this.optics())) };
  }

  async delay(): Promise<Partial<Bundle>> {
    const across = this.system.bench.mirror.geometry.actuatorsAcross;
    // Two waves across the pupil each way, which every sensor sees well.
    const wave = (line: number): number => Math.cos((4 * Math.PI * line) / (across - 1));
    const ripple = Float32Array.from(
      this.bundle.driven,
      (works, cell) => works * wave(cell % across) * wave(Math.floor(cell / across)),
    );
    await this.lightUp();
    const timing = delayOf(await this.probe.stepResponses(ripple));
    if (this.system.bench.camera.delivers === 'pixels') return timing;
    // No matrix will be measured to put a wrong sign or orientation right.
    Object.assign(this.bundle, timing);
    const slant = slantedWave(this.bundle.driven);
    requireOrientation(slant, meanRow((await this.probe.responses([slant, slant, slant, slant])).rows));
    return timing;
  }

  async actuators(): Promise<Partial<Bundle>> {
    const { cells, rows, noise } = await this.actuatorResponses();
    const sizes = rows.map((row) => Math.sqrt(Math.max(0, norm(row) ** 2 - noise ** 2)));
    // A static aberration can blind the sensor in one place, which only a fit of the optics can tell from a dead actuator.
    const dead = deadCells(measuredGeometry(this.bundle, this.system.bench), cells, sizes).filter(
      (cell) => !((this.freshModel?.gains[cell] ?? 0) > WORKING_GAIN),
    );
    const driven = this.bundle.driven.map((works, cell) => (dead.includes(cell) ? 0 : works));
    return withActuators(this.bundle, driven, this.system, this.numerics);
  }

  async registration(): Promise<Partial<Bundle>> {
    await this.lightUp();
    // A model of the optics holds only with the registration that it was fitted with.
    return { ...UNFITTED, registration: await locateMirror(this.probe, this.bundle) };
  }

  async optics(): Promise<Partial<Bundle>> {
    await this.lightUp();
    // The actuators are poked during the fit, unless the step "reference" asked for it and has not yet stored its signal.
    const pokesNext = this.wanted.includes('optics') && this.wanted.includes('actuators');
    const fit = await fitBench(this.probe, this.bundle, this.numerics, () => pokesNext && this.actuatorResponses());
    this.freshModel = fit.model;
    return fit;
  }

  async basis(): Promise<Partial<Bundle>> {
    const { basis: basisKind, modes } = this.system.config.calibration;
    const geometry = measuredGeometry(this.bundle, this.system.bench);
    const { call } = this.numerics;
    if (basisKind !== 'file')
      return { ...withModes(this.bundle, await call.basis(basisKind, geometry, modes)), basisKind };
    const commands = await readBasisFile(this.system.config.calibration, this.system.bench.mirror);
    return { ...withModes(this.bundle, await call.basisFromCommands(geometry, commands)), basisKind: 'imported' };
  }

  async matrix(): Promise<Partial<Bundle>> {
    const { modes } = this.bundle;
    if (this.system.config.calibration.method === 'hadamard') {
      const { cells, rows } = await this.actuatorResponses();
      const interaction = await this.numerics.call.byMode(modes!, 'commands', cells, rows);
      return { interaction, reconstructor: undefined };
    }
    await this.lightUp();
    const { rows, noise } = await this.probe.responses(rowsOf(modes!.commands, this.bundle.flat.length));
    requireResponse(median(rows.map(norm)), noise);
    return { interaction: joinRows(rows), reconstructor: undefined };
  }

  reconstructor(): Promise<Partial<Bundle>> {
    return withReconstructor(this.bundle, this.system, this.numerics);
  }

  async sky(): Promise<Partial<Bundle>> {
    const { system, bundle, probe } = this;
    const skyReconstructor = await regressOnTwin(system, probe.bench, bundle, probe.signal);
    if (skyReconstructor || !this.wanted.includes('sky')) return { skyReconstructor };
    const cause = twinProblem(bundle, probe.bench) ?? 'twin.use is "never", or the sensor has too many pixels';
    throw new ValidationError(`the step "sky" needs a twin, but ${cause}`);
  }

  /** Without pupil images, by the whole frame. */
  private requireLight(frame: Float32Array, camera: CameraDescription): void {
    const { dark, darkNoise = 0, readNoise = 0 } = this.bundle;
    const [light, noise] =
      camera.pupils.length > 0
        ? [new LightMeter(camera, dark).light(frame), darkNoise]
        : [mixRows([frame, dark!], [1, -1]).reduce((sum, value) => sum + value), readNoise * Math.sqrt(frame.length)];
    if (light > Math.max(this.system.config.guard.leastCounts, LEAST_LIGHT_SIGMAS * noise)) return;
    throw new ValidationError(
      `the sensor sees no light (${light.toFixed(0)} counts over the dark); check the source, or lower calibration.magnitude`,
    );
  }

  private lightUp(): Promise<void> {
    return this.system.light.select('internal', this.system.config.calibration.magnitude);
  }

  /** Measured once, for both steps that need them. */
  private actuatorResponses(): NonNullable<Steps['zonal']> {
    return (this.zonal ??= this.measureHadamard());
  }

  private async measureHadamard(): NonNullable<Steps['zonal']> {
    const cells = actuatorCells(this.bundle.driven);
    const patterns = Array.from({ length: 2 ** Math.ceil(Math.log2(cells.length)) }, (_, row) => {
      const pattern = new Float32Array(this.bundle.flat.length);
      cells.forEach((cell, column) => (pattern[cell] = hadamardSign(row, column)));
      return pattern;
    });
    await this.lightUp();
    const measured = await this.probe.responses(patterns);
    const rows = (await this.numerics.call.undoHadamard(measured.rows)).slice(0, cells.length);
    const noise = measured.noise / Math.sqrt(patterns.length);
    requireResponse(median(rows.map(norm)), noise);
    return { cells, rows, noise };
  }
}

/** Runs `wanted` and whatever is then lacking, on the flat that the mirror has. The rest comes from `base`. */
export async function calibrate(
  system: Calibrating,
  base: Bundle,
  wanted: CalibrationStep[],
  operation: Operation,
): Promise<{ bundle: Bundle; made: CalibrationStep[] }> {
  const bundle = { ...base, flat: system.loop.flat };
  // As it is described, without the pupil images of the calibration in use.
  const bench = system.describedBench;
  const surveys = bench.camera.delivers === 'pixels' ? ['pupils', 'registration', 'optics', 'sky'] : [];
  const possible = [...lackingSteps(blankBundle(bench), bench), 'actuators', ...surveys];
  const isDue = (step: CalibrationStep): boolean =>
    (wanted.includes(step) && possible.includes(step)) ||
    lackingSteps(bundle, bench).includes(step) ||
    (step === 'optics' && base.model !== undefined && !bundle.model) ||
    (step === 'sky' && !bundle.skyReconstructor && wantsTwin(system.config.twin, bench, bundle));
  const all = models.calibrationStep.options;
  // Whether the last is due shows only once the optics have been fitted.
  const total = all
    .filter((step) => isDue(step) || (step === 'sky' && isDue('optics')))
    .reduce((sum, step) => sum + EFFORT[step], 1);
  const advance = progressOf(operation, 'calibration', total);

  const made: CalibrationStep[] = [];
  let shareLeft = 0;
  const advanceStep = (share: number): void => {
    const done = Math.min(share, shareLeft);
    shareLeft -= done;
    advance(done * EFFORT[made[made.length - 1]]);
  };
  const numerics = system.workers.startNumerics();
  const probe = new Probe(system, bundle, operation.signal, advanceStep);
  const steps = new Steps(system, bundle, probe, numerics, wanted);
  try {
    for (const step of all) {
      if (!isDue(step)) continue;
      made.push(step);
      shareLeft = 1;
      Object.assign(bundle, await untilAborted(steps[step](), operation.signal));
      advanceStep(shareLeft);
    }
    advance(total);
    return { bundle, made };
  } finally {
    void numerics.stop();
    await probe.release();
  }
}
