// Which policy is live, and the stored ones: bootstrap, import, export, activate, pin, roll back and delete.
import { policyMismatch, requireFit } from '../controllers/index.js';
import { InputError, Refusal } from '../errors.js';
import { runBootstrap } from '../experiments/index.js';
import { encodePolicy, type Policy } from '../learning/index.js';
import { describeGrade, hindsightRatio, type Operation } from '../procedures/index.js';
import type { Format, Params, PolicyEntry, Result, UploadOptions } from '../protocol/index.js';
import { policyAsOnnx } from '../rtc/index.js';
import { bootstrapMadeWith, importPolicy, newId } from '../store/index.js';
import { checkNetwork, frameBudgetUs } from '../system/index.js';
import { bindIfUnknown, disagreement } from './belonging.js';
import { calibrationInUse, type Context, requireArmed, requireLoop, restoringAfter } from './context.js';
import type { Offsets } from './offsets.js';
import type { Training } from './training.js';

class RolledBack extends Refusal {
  constructor(readonly reason: string) {
    super(`the policy was rolled back: ${reason}; trial=false keeps it regardless`);
  }
}

export class PolicyService {
  constructor(
    private readonly context: Omit<Context, 'recordings'>,
    private readonly training: Training,
    private readonly offsets: Offsets,
    /** Whether the loop is closed on a policy. */
    private readonly isDriving: () => boolean,
  ) {}

  async entryOf(id: string): Promise<PolicyEntry> {
    const { policies } = this.context;
    return (await policies.find(id)) ?? (await this.training.storeRecent(id)) ?? policies.get(id);
  }

  /** A stored policy that may drive this bench. One from outside is run and timed first, unless it has passed before. */
  async fitting(id: string, wasLive = false): Promise<{ entry: PolicyEntry; policy: Policy }> {
    const { system, policies } = this.context;
    const [entry, policy] = [await this.entryOf(id), requireFit(await policies.load(id), system)];
    const foreign = system.calibration && (await disagreement(this.context, policy, system.calibration));
    if (foreign) throw new InputError(foreign);
    const hasPassed = entry.frameUs !== null && entry.frameUs <= frameBudgetUs(system.bench);
    if (wasLive || hasPassed || entry.agent || !system.calibration) return { entry, policy };
    const frameUs = await checkNetwork(policy, system);
    return { entry: await policies.update(id, () => ({ frameUs })), policy };
  }

  bootstrap({ activate, label }: Params<'bootstrap.run'>): Promise<PolicyEntry> {
    return this.context.operations.run('bootstrap', async (operation) => {
      const entry = await this.train(newId(), label, operation);
      if (activate) await this.goLive(entry.id, { isPinned: false });
      return entry;
    });
  }

  /** Only from within an operation. */
  async train(agent: string, label: string, operation: Operation): Promise<PolicyEntry> {
    const { system, loop, store, policies, events } = this.context;
    requireLoop(loop, 'open');
    requireArmed(loop);
    calibrationInUse(system);
    this.offsets.requireNone();
    await this.training.leave();
    await this.requireRoom();
    await this.context.session.followSimulator();
    const trained = await restoringAfter(system, () => runBootstrap(system, store, operation));
    const { report } = trained;
    if (report.problem)
      throw new Refusal(`the bootstrap was refused, because its policy ${report.problem}: ${describeGrade(report)}`);
    events.log.info(
      `the bootstrap trained on ${report.lampOnlyBecause ? `the lamp alone, because ${report.lampOnlyBecause}` : 'the twin'}`,
    );
    if (report.trailsIntegrator)
      events.log.warn(`the bootstrap's policy trails the integrator: ${describeGrade(report)}`);
    return policies.saveBootstrap(agent, trained, bootstrapMadeWith(system.config), label);
  }

  activate({ id, trial }: Params<'policy.activate'>): Promise<Result<'policy.activate'>> {
    return this.context.operations.change(async () => ({
      id,
      frame: await this.goLive(id, { isPinned: true, trial }),
    }));
  }

  offer(id: string): Promise<Result<'policy.offer'>> {
    const { system, loop, session, operations } = this.context;
    const { counts } = this.training;
    return operations.change(async () => {
      if (session.isPinned) throw new Refusal('the live policy is pinned; call policy.unpin');
      if (!this.isDriving()) throw new Refusal('an offer is judged beside a live policy; close the loop on one');
      const [{ policy }, { enabled, tolerance }] = [await this.fitting(id), system.config.supervision];
      const ratio = enabled ? await loop.call.untilJudged().then(() => hindsightRatio(system, policy)) : 0;
      if (!(ratio <= tolerance)) {
        counts.refusals++;
        const variance = `it would have left ${ratio.toFixed(2)} times the live policy's variance`;
        return {
          id,
          isLive: false,
          reason: Number.isNaN(ratio) ? 'too few frames came in a row to judge it' : variance,
        };
      }
      try {
        await this.goLive(id, { trial: true, isOffered: true });
        counts.swaps++;
        return { id, isLive: true, reason: null };
      } catch (error) {
        if (!(error instanceof RolledBack)) throw error;
        counts.swaps++;
        counts.rollbacks++;
        return { id, isLive: false, reason: error.reason };
      }
    });
  }

  /** Only from within a change or an operation. Returns the policy's first frame. */
  async goLive(id: string, { isPinned = false, trial = false, isOffered = false, wasLive = false }): Promise<number> {
    const { system, session } = this.context;
    const calibration = calibrationInUse(system);
    const { entry, policy } = await this.fitting(id, wasLive);
    await this.training.leave([id]);
    if (isOffered && !this.isDriving()) throw new Refusal('the loop was opened before the trial');
    const isTried = trial && this.isDriving() && system.config.supervision.enabled;
    const frame = isTried ? await this.passTrial(policy) : await system.policy.use(policy);
    if (session.policy && session.policy.id !== id) session.previous = session.policy.id;
    Object.assign(session, { policy: entry, isPinned });
    await session.save();
    // A disk that is full has just raised its alarm.
    await bindIfUnknown(this.context, policy, calibration).catch(() => undefined);
    return frame;
  }

  pin(isPinned: boolean): Promise<void> {
    const { session, operations } = this.context;
    return operations.change(async () => {
      this.live();
      await this.training.leave();
      session.isPinned = isPinned;
      if (!isPinned) session.previous = undefined;
      await session.save();
    });
  }

  rollBack(): Promise<Result<'policy.rollback'>> {
    const { session, operations, policies } = this.context;
    return operations.change(async () => {
      await this.training.leave();
      const live = await policies.get(this.live().id);
      const id = (session.isPinned ? session.previous : undefined) ?? live.parent;
      if (!id) throw new Refusal(`policy ${live.id} has no parent to go back to; call policy.activate`);
      const frame = await this.goLive(id, { isPinned: true, wasLive: true });
      session.previous = undefined;
      await session.save();
      return { id, frame };
    });
  }

  delete({ id, descendants }: Params<'policy.delete'>): Promise<string[]> {
    const { session, operations, policies } = this.context;
    return operations.change(async () => {
      await this.training.leave([id]);
      const doomed = [await policies.get(id)];
      const all = await policies.list();
      for (const ancestor of descendants ? doomed : [])
        doomed.push(...all.filter((entry) => entry.parent === ancestor.id && entry.id !== id));
      const ids = doomed.map((entry) => entry.id);
      if (ids.includes(session.policy?.id ?? ''))
        throw new Refusal(`policy ${session.policy!.id} is live; activate another first`);
      if (ids.includes(session.previous ?? '')) session.previous = undefined;
      this.training.forget(ids);
      await policies.delete(doomed, all);
      return ids;
    });
  }

  async import(file: Uint8Array, { label, origin, ...options }: UploadOptions<'policies'>): Promise<PolicyEntry> {
    const { system, session, operations, policies } = this.context;
    let lender: Policy | undefined;
    const load = async (name: string): Promise<Policy> => {
      if (name !== 'live') return (lender = this.training.recentPolicy(name) ?? (await policies.load(name)));
      this.live();
      return (lender = system.policy.current!);
    };
    const policy = await importPolicy(file, system, { load }, options);
    // A borrowed reconstructor still belongs to its own calibration.
    if (lender?.reconstructor) {
      const { calibration, sketch } = lender.description;
      Object.assign(policy.description, { calibration, sketch });
    }
    // Otherwise it is checked when it is activated.
    const canRun = system.calibration && !policyMismatch(policy, system.bench, system.calibration);
    const frameUs = canRun ? await checkNetwork(policy, system) : null;
    return operations.inTurn(async () => {
      await this.requireRoom();
      const parent = origin === 'trainer' ? (session.policy?.id ?? null) : null;
      const entry = await policies.save(policy, { origin, parent, agent: null, label, frameUs });
      // One that was there already keeps its label, and is kept from now on if this is an import.
      return policies.update(entry.id, (old) => ({
        label: old.label || label,
        origin: old.origin === 'trainer' ? origin : old.origin,
      }));
    });
  }

  async export(id: string, format: Format<'policies'>): Promise<Uint8Array> {
    const { system, policies } = this.context;
    const policy = this.training.recentPolicy(id) ?? (await policies.load(id));
    if (format === 'safetensors') return encodePolicy(policy);
    requireFit(policy, system);
    return policyAsOnnx(policy, calibrationInUse(system), system.bench, format === 'onnx' ? 'observation' : 'pixels');
  }

  private live(): PolicyEntry {
    const { policy } = this.context.session;
    if (!policy) throw new Refusal('no policy is live; call bootstrap.run or policy.activate');
    return policy;
  }

  private async passTrial(policy: Policy): Promise<number> {
    await this.context.loop.call.untilJudged();
    const { frame, verdict } = await this.context.system.policy.putOnTrial(policy);
    const outcome = await verdict;
    if (outcome.kind === 'kept') return frame;
    throw new RolledBack('reason' in outcome ? outcome.reason : 'its trial was interrupted');
  }

  private async requireRoom(): Promise<void> {
    const { system, policies, session } = this.context;
    const most = system.config.store.policies;
    if (await policies.makeRoom(most - 1, await session.policiesInUse())) return;
    throw new Refusal(
      `the store is full, with ${most} policies that must be kept; delete one, or raise store.policies`,
    );
  }
}
