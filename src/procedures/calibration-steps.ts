// Each step of a calibration, as it is measured through the HAL. An unsound result is refused with a `ValidationError`.
import {
  type Bundle,
  deadCells,
  delayOf,
  hadamardSign,
  type Linearity,
  measuredGeometry,
  obstructionFill,
  pupilImagesIn,
  readBasisFile,
  requireClear,
  requireLinear,
  requireOrientation,
  requireResponse,
  requireUnsaturated,
  signalToNoiseOf,
  slantedWave,
  UNFITTED,
  validPixelsOf,
  withModes,
  withPupils,
} from '../calibration/index.js';
import { joinRows, meanRow, median, mixRows, norm, rowsOf } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import type { CameraDescription } from '../hal/index.js';
import { actuatorCells } from '../optics/index.js';
import type { CalibrationStep } from '../protocol/index.js';
import { LightMeter } from '../rtc/index.js';
import type { Needs, NumericsThread } from '../system/index.js';
import { twinProblem } from '../twin/index.js';
import { darkNoiseOf, darkOf, withActuators, withReconstructor } from './calibration-parts.js';
import { checkOnBench, measureLinearity } from './check-calibration.js';
import type { Probe } from './probe.js';
import { filledFrame, fitBench, locateMirror, regressOnTwin } from './survey.js';

const STILL_FRAMES = 64;
const LEAST_LIGHT_SIGMAS = 10;
// Of the signal. A few nm of aberration change it by this much.
const MOST_REFERENCE_DRIFT = 0.03;
// From a reference to the check in the same run. At 1650 nm it costs a fiftieth of the Strehl ratio.
const MOST_DRIFT_NM = 40;
const WORKING_GAIN = 0.6;

export type Calibrating = Needs<'config' | 'bench' | 'describedBench' | 'loop' | 'light' | 'workers'>;

/** Each step gives the parts that it has found. */
export class Steps implements Record<CalibrationStep, () => Promise<Partial<Bundle>>> {
  private freshModel: Bundle['model'];
  private linearity: Linearity | undefined;
  private darkFrames: Float32Array[] | undefined;
  private zonal: Promise<{ cells: number[]; rows: Float32Array[]; noise: number }> | undefined;

  constructor(
    private readonly system: Calibrating,
    private readonly bundle: Bundle,
    private readonly probe: Probe,
    private readonly numerics: NumericsThread,
    private readonly wanted: CalibrationStep[],
    private readonly run: { base: Bundle; made: CalibrationStep[] },
  ) {}

  async dark(): Promise<Partial<Bundle>> {
    await this.system.light.select('dark');
    this.darkFrames = await this.probe.flatFrames(STILL_FRAMES);
    return darkOf(this.darkFrames, this.probe.bench.camera);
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
      : (bundle.readNoise ?? 0) * Math.sqrt(still[0].length);
    return withPupils({ ...bundle, darkNoise, lampFill }, pupils);
  }

  async reference(): Promise<Partial<Bundle>> {
    const { config } = this.system;
    await this.lightUp();
    const frames = await this.probe.flatFrames(STILL_FRAMES);
    const frame = meanRow(frames);
    this.requireLight(frame, this.probe.bench.camera);
    requireUnsaturated(frames);
    const validPixels = this.bundle.isMaskImported
      ? this.bundle.validPixels!
      : validPixelsOf(await this.probe.lightIn(frame), config.calibration.validThreshold);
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
    const commands = await readBasisFile(this.system.config.calibration, this.system.bench.mirror, this.bundle.driven);
    return { ...withModes(this.bundle, await call.basisFromCommands(geometry, commands)), basisKind: 'imported' };
  }

  async matrix(): Promise<Partial<Bundle>> {
    const { modes } = this.bundle;
    if (this.system.config.calibration.method === 'hadamard') {
      const { cells, rows } = await this.actuatorResponses();
      const interaction = await this.numerics.call.byMode(modes!, 'commands', cells, rows);
      return { interaction, reconstructor: undefined };
    }
    return { interaction: await this.modalResponses(), reconstructor: undefined };
  }

  reconstructor(): Promise<Partial<Bundle>> {
    return withReconstructor(this.bundle, this.system, this.numerics);
  }

  async check(): Promise<Partial<Bundle>> {
    const [{ bundle, system }, { base, made }] = [this, this.run];
    const linearity = await this.linearPokes();
    const isInherited = bundle.reconstructor !== undefined && !made.includes('matrix');
    const isForeign = !bundle.interaction || bundle.unchecked?.includes('matrix');
    // A few pokes cannot vouch for each mode of a matrix that has not yet read them here.
    if (isInherited && (isForeign || bundle.controlledModes! > base.controlledModes!))
      await this.checkEachMode(linearity);
    const mostOffsetNm = made.includes('reference') ? MOST_DRIFT_NM : system.config.guard.sensorOffsetNm;
    const checked = await checkOnBench(this.probe, bundle, linearity, mostOffsetNm);
    if (!checked.problem) return { grade: checked.grade, unchecked: undefined };
    const hasNewFlat = !base.reference;
    if (!isInherited || isForeign || !hasNewFlat) throw new ValidationError(checked.problem);
    // The sensor answers otherwise about this flat than about the one that its matrix was measured at.
    for (const step of ['matrix', 'reconstructor'] as const) {
      made.push(step);
      Object.assign(bundle, await this[step]());
    }
    return this.check();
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

  /** Lights the lamp. The first use measures, so that pokes which are too large are named before they spoil a step. */
  private async linearPokes(): Promise<Linearity> {
    await this.lightUp();
    this.linearity ??= await measureLinearity(this.probe, this.bundle);
    if (this.system.bench.camera.delivers === 'pixels') requireLinear(this.linearity, this.probe.pokeNm);
    return this.linearity;
  }

  private async checkEachMode({ noise }: Linearity): Promise<void> {
    const [{ bundle }, measured] = [this, await this.modalResponses()];
    const sizes = rowsOf(measured, bundle.reference!.length).slice(0, bundle.controlledModes).map(norm);
    requireClear(signalToNoiseOf(Math.min(...sizes), noise));
    const source = bundle.conditionNumber === undefined ? 'reconstructor' : 'interaction';
    const { problem } = await this.numerics.call.agreementOf(bundle, measured, source);
    if (problem) throw new ValidationError(`its matrix does not agree with the bench: ${problem}`);
    bundle.interaction ??= measured;
  }

  private async modalResponses(): Promise<Float32Array> {
    await this.linearPokes();
    const { rows, noise } = await this.probe.responses(rowsOf(this.bundle.modes!.commands, this.bundle.flat.length));
    requireResponse(median(rows.map(norm)), noise);
    return joinRows(rows);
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
    await this.linearPokes();
    const measured = await this.probe.responses(patterns);
    const rows = (await this.numerics.call.undoHadamard(measured.rows)).slice(0, cells.length);
    const noise = measured.noise / Math.sqrt(patterns.length);
    requireResponse(median(rows.map(norm)), noise);
    return { cells, rows, noise };
  }
}
