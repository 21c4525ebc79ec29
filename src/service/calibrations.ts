// Measures, applies and deletes calibrations.
import { stringify } from 'smol-toml';
import type { Calibration } from '../calibration/index.js';
import { policyMismatch } from '../controllers/index.js';
import { Refusal, ValidationError } from '../errors.js';
import { requireWithinLimits } from '../hal/index.js';
import { calibrate, type Operation, wholeCalibration } from '../procedures/index.js';
import type { CalibrationEntry, CalibrationStep, Format, Params } from '../protocol/index.js';
import { calibrationMadeWith, newId } from '../store/index.js';
import { hasTwin, twinOf, twinProblem } from '../twin/index.js';
import { disagreement, keepSketch, requireOwnMirror } from './belonging.js';
import { baseOf } from './calibration-import.js';
import { type Context, requireArmed, requireLoop, restoringAfter } from './context.js';
import { dropGainsOfOtherModes } from './modal-gains.js';
import type { Offsets } from './offsets.js';

export class CalibrationService {
  /** `release` ends whatever works from the calibration in use. */
  constructor(
    private readonly context: Context,
    private readonly offsets: Offsets,
    private readonly release: () => Promise<unknown>,
  ) {}

  run({ steps, from, apply, label }: Params<'calibration.run'>): Promise<CalibrationEntry> {
    const { system, operations, calibrations } = this.context;
    return operations.run('calibration', async (operation) => {
      const { bundle, ...about } = await this.measure(from, steps, operation);
      const madeWith = calibrationMadeWith(system.config);
      const entry = await calibrations.save(bundle, { ...about, id: newId(), label, madeWith });
      if (apply) await this.use(await calibrations.load(entry.id), operation.signal);
      return entry;
    });
  }

  /** An import that the bench has yet to vouch for is checked first. */
  async apply(id: string): Promise<void> {
    const { system, loop, operations, calibrations } = this.context;
    const untilOpened = loop.untilOpened;
    const unchecked = await operations.change(async () => {
      requireLoop(loop, 'open');
      this.offsets.requireNone();
      const entry = await calibrations.get(id);
      if (entry.lacks.join() === 'check') return entry;
      const calibration = await calibrations.load(id);
      await requireOwnMirror(this.context, id);
      await this.use(calibration);
      return undefined;
    });
    if (!unchecked) return;
    await operations.run('calibration', async (operation) => {
      if (untilOpened.aborted) throw new Refusal('the loop was opened before the check');
      const { bundle } = await this.measure(id, [], operation);
      const { label, parent, made } = unchecked;
      await calibrations.save(bundle, { id, label, parent, made, madeWith: calibrationMadeWith(system.config) });
      await this.use(await calibrations.load(id), operation.signal);
    });
  }

  /** Only from within a change or an operation, with the loop open. */
  async use(calibration: Calibration, signal?: AbortSignal): Promise<void> {
    const { system, session, events } = this.context;
    requireWithinLimits(calibration.bundle.flat, system.bench.mirror);
    await this.release();
    const [policy, before] = [system.policy.current, system.calibration];
    const foreign = policy && (await disagreement(this.context, policy, calibration));
    // An opening has answered that the mirror is at its flat, and this would bring another.
    signal?.throwIfAborted();
    await session.changing(async () => {
      if (foreign) system.policy.drop();
      await system.useCalibration(calibration);
      session.keepFlat();
      if (before) dropGainsOfOtherModes(this.context, before, calibration);
      if (!policy || !session.policy || system.policy.current) return;
      const reason = policyMismatch(policy, system.bench, calibration) ?? foreign;
      events.alarm(`policy ${session.policy.id} is not live any more: ${reason}`);
      [session.policy, session.isPinned] = [undefined, false];
    });
  }

  /** As `toml`, the settings of its twin. */
  async export(id: string, format: Format<'calibrations'>): Promise<Uint8Array> {
    const { system, calibrations } = this.context;
    if (format === 'fits') return calibrations.read(id, (bytes) => bytes);
    const [bundle, bench] = [await calibrations.bundle(id), system.describedBench];
    if (!hasTwin(bundle)) throw new Refusal(`calibration ${id} has no twin: ${twinProblem(bundle, bench)}`);
    const { seed: _, ...twin } = twinOf(bench, bundle, system.config.firstStage);
    const calibration = { modes: bundle.controlledModes ?? system.config.calibration.modes };
    return Buffer.from(`# The twin of calibration ${id}.\n\n${stringify({ ...twin, calibration })}\n`);
  }

  delete(id: string): Promise<string[]> {
    const { system, operations, calibrations, policies, recordings } = this.context;
    return operations.change(async () => {
      await calibrations.get(id);
      if (system.calibration?.id === id) throw new Refusal(`calibration ${id} is in use; apply another first`);
      const recording = (await recordings.list()).find(({ calibration }) => calibration === id);
      if (recording)
        throw new Refusal(`recording ${recording.id} cannot be replayed or exported without it; delete that first`);
      // Its policies outlive it. That must not keep an operator from making room on a full disk.
      if ((await policies.list()).some(({ calibration }) => calibration === id)) {
        await calibrations
          .load(id)
          .then((calibration) => keepSketch(this.context, id, calibration))
          .catch(() => undefined);
      }
      await calibrations.remove(id);
      return [id];
    });
  }

  private async measure(from: string, steps: CalibrationStep[] | undefined, operation: Operation) {
    const { system, loop, session } = this.context;
    requireLoop(loop, 'open');
    requireArmed(loop);
    this.offsets.requireNone();
    const { parent, base } = await baseOf(this.context, from);
    if (parent === from) await requireOwnMirror(this.context, from);
    operation.signal.throwIfAborted();
    const measured = await restoringAfter(system, async () => {
      await loop.adjust({ flat: requireWithinLimits(base.flat, system.bench.mirror) });
      return calibrate(system, base, steps ?? wholeCalibration(system, base), operation);
    }).catch((error: Error) => {
      throw error instanceof ValidationError ? new Refusal(`the calibration was refused: ${error.message}`) : error;
    });
    await session.followSimulator();
    return { ...measured, parent };
  }
}
