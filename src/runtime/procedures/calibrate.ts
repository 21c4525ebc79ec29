// Measures a bench through the HAL, step by step. An unsound result is refused with a `RangeError`.
import { Engine, joinRows, mean, meanRow, median, mixRows, norm, rowsOf } from '../../compute/index.js';
import { signalProgram } from '../../hal/index.js';
import { actuatorCells } from '../../optics/index.js';
import { type CalibrationStep, models } from '../../protocol/index.js';
import {
  type Bundle,
  deadCells,
  delayOf,
  hadamardSign,
  LightMeter,
  requireOrientation,
  requireResponse,
  requireUnsaturated,
  slantedWave,
  validPixelsOf,
} from '../../rtc/index.js';
import { blankBundle, lackingSteps, withModes } from '../bundle.js';
import type { NumericsThread, Rig } from '../rig.js';

import { type Operation, progressOf, untilAborted } from './operation.js';
import { Probe } from './probe.js';
import { readBasisFile } from './user-arrays.js';

const STILL_FRAMES = 64;
const LEAST_LIGHT_SIGMAS = 10;
// Roughly how long each takes, for the progress bar.
const EFFORT: Record<CalibrationStep, number> = {
  dark: 1,
  reference: 1,
  delay: 2,
  actuators: 12,
  basis: 4,
  matrix: 10,
  reconstructor: 2,
};

/** Imported modes are kept. */
export function wholeCalibration({ config, bench }: Rig, base: Bundle): CalibrationStep[] {
  const isLeftOut = (step: CalibrationStep): boolean =>
    (step === 'actuators' && !(config.calibration.findDeadActuators && bench.camera.delivers === 'pixels')) ||
    (step === 'basis' && base.basisKind === 'imported' && config.calibration.basis !== 'file');
  return models.calibrationStep.options.filter((step) => !isLeftOut(step));
}

export async function withActuators(bundle: Bundle, driven: Uint8Array, numerics: NumericsThread): Promise<Bundle> {
  if (driven.every((works, cell) => works === bundle.driven[cell])) return bundle;
  const imported = bundle.basisKind === 'imported' ? rowsOf(bundle.modes!.commands, driven.length) : undefined;
  return withModes({ ...bundle, driven }, imported && (await numerics.call.basisFromCommands(driven, imported)));
}

export async function withReconstructor(
  bundle: Bundle,
  { config, bench }: Rig,
  numerics: NumericsThread,
): Promise<Bundle> {
  const { cutOff, maxCondition } = config.calibration;
  const { count } = bundle.modes!;
  if (cutOff > count) throw new RangeError(`calibration.cutOff is ${cutOff}, but only ${count} modes were measured`);
  const controlledModes = cutOff || count;
  if (bench.camera.delivers === 'reconstructed') return { ...bundle, controlledModes };
  if (!bundle.interaction) throw new RangeError('there is no interaction matrix to invert; run the step "matrix" too');
  const rows = rowsOf(bundle.interaction, bundle.interaction.length / count).slice(0, controlledModes);
  return { ...bundle, controlledModes, ...(await numerics.call.invertInteraction(rows, maxCondition)) };
}

/** Each step gives the parts that it has found. */
class Steps implements Record<CalibrationStep, () => Promise<Partial<Bundle>>> {
  private zonal: Promise<{ cells: number[]; rows: Float32Array[]; noise: number }> | undefined;

  constructor(
    private readonly rig: Rig,
    private readonly bundle: Bundle,
    private readonly probe: Probe,
    private readonly numerics: NumericsThread,
  ) {}

  async dark(): Promise<Partial<Bundle>> {
    await this.rig.selectSource('dark');
    const frames = await this.probe.flatFrames(STILL_FRAMES);
    const meter = new LightMeter(this.rig.bench.camera);
    meter.dark = meanRow(frames);
    return { dark: meter.dark, darkNoise: Math.sqrt(mean(frames.map((frame) => meter.light(frame) ** 2))) };
  }

  async reference(): Promise<Partial<Bundle>> {
    const { config, bench } = this.rig;
    await this.lightUp();
    const frames = await this.probe.flatFrames(STILL_FRAMES);
    const frame = meanRow(frames);
    const light = new LightMeter(bench.camera).light(mixRows([frame, this.bundle.dark!], [1, -1]));
    if (light <= Math.max(config.guard.leastCounts, LEAST_LIGHT_SIGMAS * this.bundle.darkNoise!)) {
      throw new RangeError(
        `the sensor sees no light (${light.toFixed(0)} counts over the dark); check the source, or lower calibration.magnitude`,
      );
    }
    requireUnsaturated(frames);
    const validPixels = validPixelsOf(await this.probe.lightIn(frame), config.calibration.validThreshold);
    return { validPixels, reference: await this.probe.signalOf(frame, validPixels) };
  }

  async delay(): Promise<Partial<Bundle>> {
    const across = this.rig.bench.mirror.geometry.actuatorsAcross;
    // Two waves across the pupil each way, which every sensor sees well.
    const wave = (line: number): number => Math.cos((4 * Math.PI * line) / (across - 1));
    const ripple = Float32Array.from(
      this.bundle.driven,
      (works, cell) => works * wave(cell % across) * wave(Math.floor(cell / across)),
    );
    await this.lightUp();
    const timing = delayOf(await this.probe.stepResponses(ripple));
    if (this.rig.bench.camera.delivers === 'pixels') return timing;
    // No matrix will be measured to put a wrong sign or orientation right.
    Object.assign(this.bundle, timing);
    const slant = slantedWave(this.bundle.driven);
    requireOrientation(slant, meanRow((await this.probe.responses([slant, slant, slant, slant])).rows));
    return timing;
  }

  async actuators(): Promise<Partial<Bundle>> {
    const { cells, rows, noise } = await this.actuatorResponses();
    const sizes = rows.map((row) => Math.sqrt(Math.max(0, norm(row) ** 2 - noise ** 2)));
    const dead = deadCells(this.rig.bench.mirror.geometry, cells, sizes);
    return withActuators(
      this.bundle,
      this.bundle.driven.map((works, cell) => (dead.includes(cell) ? 0 : works)),
      this.numerics,
    );
  }

  async basis(): Promise<Partial<Bundle>> {
    const { basis: basisKind, modes } = this.rig.config.calibration;
    if (basisKind === 'file') {
      const kept = await this.numerics.call.basisFromCommands(
        this.bundle.driven,
        await readBasisFile(this.rig.config, this.rig.bench.mirror),
      );
      return { ...withModes(this.bundle, kept), basisKind: 'imported' };
    }
    return {
      ...withModes(this.bundle, await this.numerics.call.basis(basisKind, this.bundle.driven, modes)),
      basisKind,
    };
  }

  async matrix(): Promise<Partial<Bundle>> {
    const { modes } = this.bundle;
    if (this.rig.config.calibration.method === 'hadamard') {
      const { cells, rows } = await this.actuatorResponses();
      return {
        interaction: await this.numerics.call.byMode(modes!, 'commands', cells, rows),
        reconstructor: undefined,
      };
    }
    await this.lightUp();
    const { rows, noise } = await this.probe.responses(rowsOf(modes!.commands, this.bundle.flat.length));
    requireResponse(median(rows.map(norm)), noise);
    return { interaction: joinRows(rows), reconstructor: undefined };
  }

  reconstructor(): Promise<Partial<Bundle>> {
    return withReconstructor(this.bundle, this.rig, this.numerics);
  }

  private lightUp(): Promise<void> {
    return this.rig.selectSource('internal', this.rig.config.calibration.magnitude);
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
  rig: Rig,
  base: Bundle,
  wanted: CalibrationStep[],
  operation: Operation,
): Promise<{ bundle: Bundle; made: CalibrationStep[] }> {
  const bundle = { ...base, flat: rig.flat };
  const possible = [...lackingSteps(blankBundle(rig.bench), rig.bench), 'actuators'];
  const isDue = (step: CalibrationStep): boolean =>
    (wanted.includes(step) && possible.includes(step)) || lackingSteps(bundle, rig.bench).includes(step);
  const all = models.calibrationStep.options;
  const total = all.filter(isDue).reduce((sum, step) => sum + EFFORT[step], 1);
  const advance = progressOf(operation, 'calibration', total);

  const made: CalibrationStep[] = [];
  let shareLeft = 0;
  const advanceStep = (share: number): void => {
    shareLeft -= share;
    advance(share * EFFORT[made[made.length - 1]]);
  };
  const reader = await new Engine().compile(signalProgram(rig.bench.camera));
  const numerics = rig.startNumerics();
  const steps = new Steps(rig, bundle, new Probe(rig, bundle, reader, operation.signal, advanceStep), numerics);
  try {
    for (const step of all) {
      if (!isDue(step)) continue;
      made.push(step);
      shareLeft = 1;
      Object.assign(bundle, await untilAborted(steps[step](), operation.signal));
      advanceStep(Math.max(0, shareLeft));
    }
    advance(total);
    return { bundle, made };
  } finally {
    void numerics.stop();
    await reader.release();
  }
}
