// Which policy is live, and the stored ones: bootstrap, import, export, activate, pin, roll back and delete.
import { readSafetensors } from '../../formats/index.js';
import { decodePolicy, encodePolicy, isPublishedPolicy, type Policy, publishedPolicy } from '../../learning/index.js';
import type { Format, Params, PolicyEntry, Result, UploadOptions } from '../../protocol/index.js';
import { bindingOf, type Calibration, policyAsOnnx, policyMismatch } from '../../rtc/index.js';
import { InputError, Refusal } from '../errors.js';
import { runBootstrap } from '../preparation.js';
import { describeGrade } from '../procedures/grade.js';
import type { Operation } from '../procedures/operation.js';
import { bootstrapMadeWith } from '../recipes.js';
import { newId } from '../store/catalogue.js';
import type { Additions } from './additions.js';
import { borrowing, calibrationInUse, type Desk, requireArmed, requireLoop } from './desk.js';
import type { Training } from './training.js';

export class PolicyDesk {
  constructor(
    private readonly desk: Desk,
    private readonly training: Training,
    private readonly additions: Additions,
    /** Whether the loop is closed on a policy. */
    private readonly isDriving: () => boolean,
  ) {}

  async entryOf(id: string): Promise<PolicyEntry> {
    const { policies } = this.desk;
    return (await policies.find(id)) ?? (await this.training.storeRecent(id)) ?? policies.get(id);
  }

  /** A stored policy that may drive this bench. */
  async fitting(id: string): Promise<{ entry: PolicyEntry; policy: Policy }> {
    const entry = await this.entryOf(id);
    return { entry, policy: this.requireFit(await this.desk.policies.load(id), this.desk.rig.calibration) };
  }

  bootstrap({ activate, label }: Params<'bootstrap.run'>): Promise<PolicyEntry> {
    return this.desk.operations.run('bootstrap', async (operation) => {
      const entry = await this.train(newId(), label, operation);
      if (activate) await this.goLive(entry.id, { isPinned: false });
      return entry;
    });
  }

  /** Only from within an operation. */
  async train(agent: string, label: string, operation: Operation): Promise<PolicyEntry> {
    const { rig, store, policies, bulletin } = this.desk;
    requireLoop(rig, 'open');
    requireArmed(rig);
    calibrationInUse(rig);
    this.additions.requireNone();
    await this.training.leave();
    await this.requireRoom();
    this.desk.session.followSimulator();
    const trained = await borrowing(rig, () => runBootstrap(rig, store, operation));
    const { report } = trained;
    if (report.problem)
      throw new Refusal(`the bootstrap was refused, because its policy ${report.problem}: ${describeGrade(report)}`);
    bulletin.log.info(
      `the bootstrap trained on ${report.lampOnlyBecause ? `the lamp alone, because ${report.lampOnlyBecause}` : 'the twin'}`,
    );
    if (report.trailsIntegrator)
      bulletin.log.warn(`the bootstrap's policy trails the integrator: ${describeGrade(report)}`);
    return policies.saveBootstrap(agent, trained, bootstrapMadeWith(rig.config), label);
  }

  activate({ id, trial }: Params<'policy.activate'>): Promise<Result<'policy.activate'>> {
    return this.desk.operations.change(async () => ({ id, frame: await this.goLive(id, { isPinned: true, trial }) }));
  }

  /** Only from within a change or an operation. Returns the policy's first frame. */
  async goLive(id: string, { isPinned = false, trial = false }): Promise<number> {
    const { rig, session } = this.desk;
    calibrationInUse(rig);
    const { entry, policy } = await this.fitting(id);
    await this.training.leave([id]);
    const isTried = trial && this.isDriving() && rig.config.supervision.enabled;
    const frame = isTried ? await this.passTrial(policy) : await rig.usePolicy(policy);
    if (session.policy && session.policy.id !== id) session.previous = session.policy.id;
    Object.assign(session, { policy: entry, isPinned });
    await session.save();
    return frame;
  }

  pin(isPinned: boolean): Promise<void> {
    const { session, operations } = this.desk;
    return operations.change(async () => {
      this.live();
      await this.training.leave();
      session.isPinned = isPinned;
      if (!isPinned) session.previous = undefined;
      await session.save();
    });
  }

  rollBack(): Promise<Result<'policy.rollback'>> {
    const { session, operations, policies } = this.desk;
    return operations.change(async () => {
      await this.training.leave();
      const live = await policies.get(this.live().id);
      const id = (session.isPinned ? session.previous : undefined) ?? live.parent;
      if (!id) throw new Refusal(`policy ${live.id} has no parent to go back to; call policy.activate`);
      const frame = await this.goLive(id, { isPinned: true });
      session.previous = undefined;
      await session.save();
      return { id, frame };
    });
  }

  delete({ id, descendants }: Params<'policy.delete'>): Promise<string[]> {
    const { session, operations, policies } = this.desk;
    return operations.change(async () => {
      await this.training.leave([id]);
      const doomed = [await policies.get(id)];
      let all = await policies.list();
      for (const ancestor of descendants ? doomed : [])
        doomed.push(...all.filter((entry) => entry.parent === ancestor.id && !doomed.includes(entry)));
      const ids = doomed.map((entry) => entry.id);
      if (ids.includes(session.policy?.id ?? ''))
        throw new Refusal(`policy ${session.policy!.id} is live; activate another first`);
      if (ids.includes(session.previous ?? '')) session.previous = undefined;
      this.training.forget(ids);
      for (const doomedId of ids.toReversed()) all = await policies.delete(doomedId, all);
      return ids;
    });
  }

  import(file: Uint8Array, { label, ...published }: UploadOptions<'policies'>): Promise<PolicyEntry> {
    const { rig, operations, policies } = this.desk;
    const tensors = readSafetensors(file);
    if (!isPublishedPolicy(tensors) && !tensors.metadata.format?.startsWith('pclb')) {
      throw new InputError(
        'this is neither a pclb policy nor published PO4AO weights, which have a tensor named "net.0.weight"',
      );
    }
    const policy = this.requireFit(
      isPublishedPolicy(tensors)
        ? publishedPolicy(tensors, bindingOf(rig.bench), { ...published, actuators: rig.bench.mirror.actuators })
        : decodePolicy(file),
    );
    return operations.inTurn(async () => {
      await this.requireRoom();
      const entry = await policies.save(policy, { origin: 'import', parent: null, agent: null, label });
      // One that was there already is kept from now on, as any import is.
      return policies.update(entry.id, (old) => ({
        label: label || old.label,
        origin: old.origin === 'trainer' ? 'import' : old.origin,
      }));
    });
  }

  async export(id: string, format: Format<'policies'>): Promise<Uint8Array> {
    const { rig, policies } = this.desk;
    const policy = this.training.recentPolicy(id) ?? (await policies.load(id));
    if (format === 'safetensors') return encodePolicy(policy);
    this.requireFit(policy, rig.calibration);
    return policyAsOnnx(policy, calibrationInUse(rig), rig.bench, format === 'onnx' ? 'observation' : 'pixels');
  }

  private live(): PolicyEntry {
    const { policy } = this.desk.session;
    if (!policy) throw new Refusal('no policy is live; call bootstrap.run or policy.activate');
    return policy;
  }

  private async passTrial(policy: Policy): Promise<number> {
    await this.desk.rig.untilJudged();
    const { frame, verdict } = await this.desk.rig.tryPolicy(policy);
    const outcome = await verdict;
    if (outcome.kind === 'kept') return frame;
    throw new Refusal(
      `the policy was rolled back: ${'reason' in outcome ? outcome.reason : 'its trial was interrupted'}; trial=false keeps it regardless`,
    );
  }

  private requireFit(policy: Policy, calibration?: Calibration): Policy {
    const mismatch = policyMismatch(policy, this.desk.rig.bench, calibration);
    if (mismatch) throw new InputError(mismatch);
    return policy;
  }

  private async requireRoom(): Promise<void> {
    const { rig, policies, session } = this.desk;
    const most = rig.config.store.policies;
    if (await policies.makeRoom(most - 1, await session.policiesInUse())) return;
    throw new Refusal(
      `the store is full, with ${most} policies that must be kept; delete one, or raise store.policies`,
    );
  }
}
