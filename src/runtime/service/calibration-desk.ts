// Measures, imports, applies and deletes calibrations.
import { stringify } from 'smol-toml';
import type { CalibrationEntry, Format, Params, UploadOptions } from '../../protocol/index.js';
import { type Bundle, type Calibration, decodeBundle, policyMismatch } from '../../rtc/index.js';
import { hasTwin, twinOf, twinProblem } from '../../twin/index.js';
import { blankBundle, withFlat } from '../bundle.js';
import { Refusal } from '../errors.js';
import { calibrate, wholeCalibration } from '../procedures/calibrate.js';
import { requireAgreement, withPart } from '../procedures/import-part.js';
import { calibrationMadeWith } from '../recipes.js';
import { requireWithinStroke } from '../shapes.js';
import { newId } from '../store/catalogue.js';
import type { Additions } from './additions.js';
import { borrowing, type Desk, requireArmed, requireLoop } from './desk.js';

export class CalibrationDesk {
  /** `release` ends whatever works from the calibration in use. */
  constructor(
    private readonly desk: Desk,
    private readonly additions: Additions,
    private readonly release: () => Promise<unknown>,
  ) {}

  run({ steps, from, apply, label }: Params<'calibration.run'>): Promise<CalibrationEntry> {
    const { rig, operations, calibrations } = this.desk;
    return operations.run('calibration', async (operation) => {
      requireLoop(rig, 'open');
      requireArmed(rig);
      this.additions.requireNone();
      const { parent, base } = await this.baseOf(from);
      const { bundle, made } = await borrowing(rig, async () => {
        await rig.adjust({ flat: requireWithinStroke(base.flat, rig.bench.mirror) });
        return calibrate(rig, base, steps ?? wholeCalibration(rig, base), operation);
      }).catch((error: Error) => {
        throw error instanceof RangeError ? new Refusal(`the calibration was refused: ${error.message}`) : error;
      });
      this.desk.session.followSimulator();
      const entry = await calibrations.save(bundle, {
        id: newId(),
        label,
        parent,
        made,
        madeWith: calibrationMadeWith(rig.config),
      });
      if (apply) await this.use(await calibrations.load(entry.id));
      return entry;
    });
  }

  apply(id: string): Promise<void> {
    const { rig, operations, calibrations } = this.desk;
    return operations.change(async () => {
      requireLoop(rig, 'open');
      this.additions.requireNone();
      await this.use(await calibrations.load(id));
    });
  }

  /** Only from within a change or an operation, with the loop open. */
  async use(calibration: Calibration): Promise<void> {
    const { rig, session } = this.desk;
    requireWithinStroke(calibration.bundle.flat, rig.bench.mirror);
    await this.release();
    const { policy } = rig;
    await rig.useCalibration(calibration);
    if (policy && session.policy && !rig.policy) {
      this.desk.bulletin.alarm(`no policy is live any more: ${policyMismatch(policy, rig.bench, calibration)}`);
      session.policy = undefined;
    }
    await session.save();
  }

  /** Stores a new calibration, and does not apply it. */
  async import(file: Uint8Array, { part, from, label }: UploadOptions<'calibrations'>): Promise<CalibrationEntry> {
    const { rig, calibrations } = this.desk;
    const about = { id: newId(), label, made: [`import ${part}`], madeWith: null };
    if (part === 'bundle') {
      const bundle = decodeBundle(file, rig.backend.description);
      requireWithinStroke(bundle.flat, rig.bench.mirror);
      requireAgreement(bundle, bundle.interaction);
      return calibrations.save(bundle, { ...about, parent: null });
    }
    const { parent, base } = await this.baseOf(from);
    const numerics = rig.startNumerics();
    try {
      return await calibrations.save(await withPart(base, part, file, rig, numerics), { ...about, parent });
    } finally {
      void numerics.stop();
    }
  }

  /** As `toml`, the settings of its twin. */
  async export(id: string, format: Format<'calibrations'>): Promise<Uint8Array> {
    const { rig, calibrations } = this.desk;
    if (format === 'fits') return calibrations.read(id, (bytes) => bytes);
    const [bundle, bench] = [await calibrations.bundle(id), rig.backend.description];
    if (!hasTwin(bundle)) throw new Refusal(`calibration ${id} has no twin: ${twinProblem(bundle, bench)}`);
    const { seed: _, ...twin } = twinOf(bench, bundle, rig.config.firstStage);
    const calibration = { modes: bundle.controlledModes ?? rig.config.calibration.modes };
    return Buffer.from(`# The twin of calibration ${id}.\n\n${stringify({ ...twin, calibration })}\n`);
  }

  delete(id: string): Promise<string[]> {
    const { rig, operations, calibrations, recordings } = this.desk;
    return operations.change(async () => {
      await calibrations.get(id);
      if (rig.calibration?.id === id) throw new Refusal(`calibration ${id} is in use; apply another first`);
      const recording = (await recordings.list()).find(({ calibration }) => calibration === id);
      if (recording)
        throw new Refusal(`recording ${recording.id} cannot be replayed or exported without it; delete that first`);
      await calibrations.remove(id);
      return [id];
    });
  }

  /** A stored one brings its own flat. The others take the flat that the mirror has. */
  private async baseOf(from: string): Promise<{ parent: string | null; base: Bundle }> {
    const { rig, calibrations } = this.desk;
    if (from !== 'current' && from !== 'nothing') return { parent: from, base: await calibrations.bundle(from) };
    const current = from === 'current' ? rig.calibration : undefined;
    return { parent: current?.id ?? null, base: withFlat(current?.bundle ?? blankBundle(rig.bench), rig.flat) };
  }
}
