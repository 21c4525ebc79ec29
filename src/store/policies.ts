// The stored policies with their lineage, and the agents that can train them further.
import type { Calibration } from '../calibration/index.js';
import { Random } from '../compute/index.js';
import { policyMismatch, sketchMismatch, sketchOf } from '../controllers/index.js';
import type { BenchDescription } from '../hal/index.js';
import {
  type AgentState,
  type ConvolutionalPolicy,
  decodeCheckpoint,
  decodePolicy,
  decodeWarmUp,
  encodeCheckpoint,
  encodePolicy,
  encodeWarmUp,
  type Policy,
  policyId,
  policyOf,
  type Pretrained,
  trainable,
  untrainedAgent,
} from '../learning/index.js';
import { type BootstrapReport, models, type PolicyEntry } from '../protocol/index.js';
import { Catalogue, newestFirst, newId } from './catalogue.js';
import { sha256 } from './checksums.js';
import type { Store } from './store.js';

const isExpendable = ({ origin, label }: PolicyEntry): boolean => origin === 'trainer' && label === '';

/** Of entries that are newest first, up to `count`: each time the one whose loss leaves the smallest gap for its age. */
function leastMissed(entries: PolicyEntry[], count: number, inUse: string[], nowMs: number): PolicyEntry[] {
  const left = entries.map((entry) => ({
    entry,
    age: 1 + nowMs - Date.parse(entry.created),
    mayGo: isExpendable(entry) && !inUse.includes(entry.id),
  }));
  const chosen: PolicyEntry[] = [];
  while (chosen.length < count) {
    const gaps = left.map(({ mayGo, age }, index) =>
      index > 0 && mayGo ? (left[index + 1]?.age ?? age) / left[index - 1].age : Infinity,
    );
    const smallest = gaps.reduce((least, gap) => (gap < least ? gap : least), Infinity);
    if (smallest === Infinity) break;
    chosen.push(left.splice(gaps.indexOf(smallest), 1)[0].entry);
  }
  return chosen;
}

type About = Pick<PolicyEntry, 'origin' | 'parent' | 'agent' | 'label'> & Partial<PolicyEntry>;

function describe(policy: Policy, about: About): Omit<PolicyEntry, 'created'> {
  const { history, calibration } = policy.description;
  const filters = 'model' in policy ? null : policy.description.filters;
  const summary = { history, filters, calibration: models.id.safeParse(calibration).data ?? null, scores: null };
  const reconstructor = policy.reconstructor ? 'learned' : 'linear';
  return { id: policyId(policy), frameUs: null, bootstrap: null, madeWith: null, ...about, ...summary, reconstructor };
}

export class Policies extends Catalogue<PolicyEntry> {
  /** Those that are in use but not on the disk yet. They are found and loaded, and not listed. */
  private readonly held = new Map<string, { policy: Policy; entry: PolicyEntry }>();

  constructor(store: Store) {
    super(store, { folder: 'policies', ending: '.safetensors', noun: 'policy' }, models.policyEntry);
  }

  override async find(id: string): Promise<PolicyEntry | undefined> {
    return this.held.get(id)?.entry ?? super.find(id);
  }

  override async update(id: string, change: (entry: PolicyEntry) => Partial<PolicyEntry>): Promise<PolicyEntry> {
    await this.storeHeld([id]);
    return super.update(id, change);
  }

  async load(id: string): Promise<Policy> {
    // Its id vouches for it even where an older release stored no checksum.
    const decode = (bytes: Uint8Array): Policy => {
      if (sha256(bytes).startsWith(id)) return decodePolicy(bytes);
      throw new Error('it is damaged, and no longer has the hash that is its id');
    };
    return this.held.get(id)?.policy ?? this.read(id, decode);
  }

  /** A policy that is there already keeps its entry. Its file is written again, in case that was damaged. */
  async save(policy: Policy, about: About): Promise<PolicyEntry> {
    const id = policyId(policy);
    await this.store.write(this.nameOf(id), encodePolicy(policy));
    const entry = (await super.find(id)) ?? (await this.add(describe(policy, about)));
    this.held.delete(id);
    return entry;
  }

  /** For one that must have an entry whether or not the disk has room. `storeHeld` writes it. */
  async hold(policy: Policy, about: About): Promise<PolicyEntry> {
    const known = await this.find(policyId(policy)).catch(() => undefined);
    const entry = known ?? { ...describe(policy, about), created: new Date().toISOString() };
    this.held.set(entry.id, { policy, entry });
    return entry;
  }

  async storeHeld(ids: string[]): Promise<void> {
    for (const { policy, entry } of ids.flatMap((id) => this.held.get(id) ?? [])) {
      const parent = entry.parent && (await super.find(entry.parent).catch(() => undefined));
      await this.save(policy, { ...entry, parent: parent ? parent.id : null });
    }
  }

  holdOnly(ids: string[]): void {
    for (const id of this.held.keys()) if (!ids.includes(id)) this.held.delete(id);
  }

  /** Their children go to the nearest ancestor that stays. An agent goes with the last of its policies. */
  async delete(doomed: PolicyEntry[], all: PolicyEntry[]): Promise<void> {
    const parents = new Map(doomed.map(({ id, parent }) => [id, parent]));
    const others = all.filter(({ id }) => !parents.has(id));
    for (const entry of others) {
      let { parent } = entry;
      // Counted, since a file that was edited may name its own descendant.
      for (let step = 0; step < parents.size && parent && parents.has(parent); step++) parent = parents.get(parent)!;
      if (parent !== entry.parent) await this.update(entry.id, () => ({ parent }));
    }
    // The newest first, so that a crash leaves none without its parent.
    for (const { id } of doomed.toSorted(newestFirst)) {
      this.held.delete(id);
      await this.remove(id);
    }
    for (const agent of new Set(doomed.map((entry) => entry.agent)))
      if (agent && !others.some((entry) => entry.agent === agent)) await this.store.remove(`agents/${agent}`);
  }

  /** Thins out the trainer's policies until there are at most `count`, and says whether it could. */
  async makeRoom(count: number, inUse: string[]): Promise<boolean> {
    if ((await this.ids()).length <= count) return true;
    const entries = await this.list();
    const doomed = leastMissed(entries, entries.length - count, inUse, Date.now());
    await this.delete(doomed, entries);
    return entries.length - doomed.length <= count;
  }

  async saveBootstrap(
    agent: string,
    { state, warmUp, report }: Pretrained & { report: BootstrapReport },
    madeWith: PolicyEntry['madeWith'],
    label = '',
  ): Promise<PolicyEntry> {
    await this.saveAgent(agent, { state, warmUp });
    return this.save(policyOf(state), { origin: 'bootstrap', parent: null, agent, label, bootstrap: report, madeWith });
  }

  /** Gives an imported policy untrained dynamics models, and the warm-up buffer of a bootstrap on the same bench, if there is one. */
  async adopt(
    policy: ConvolutionalPolicy,
    { bench, calibration }: { bench: BenchDescription; calibration?: Calibration },
    seed: number,
  ): Promise<PolicyEntry | undefined> {
    const { description, reconstructor, projection } = policy;
    for (const { origin, agent: lender } of await this.list()) {
      const lent = origin === 'bootstrap' && lender ? await this.loadBootstrap(lender) : undefined;
      if (!lent || policyMismatch(policyOf(lent.state), bench)) continue;
      const { sketch } = lent.state.description;
      if (sketch && calibration && sketchMismatch(sketch, sketchOf(calibration))) continue;
      const untrained = untrainedAgent(description, lent.state.dynamics.length, new Random(seed, 'imported'));
      const agent = newId();
      const state = { ...untrained, reconstructor, projection, policy: trainable(policy.weights) };
      await this.saveAgent(agent, { state, warmUp: lent.warmUp });
      return this.update(policyId(policy), () => ({ agent }));
    }
    return undefined;
  }

  async loadBootstrap(agent: string): Promise<Pretrained | undefined> {
    const state = await this.store.read(`agents/${agent}/bootstrap.safetensors`, decodeCheckpoint);
    const warmUp = state && (await this.store.read(`agents/${agent}/warm-up.safetensors`, decodeWarmUp));
    return warmUp && { state, warmUp };
  }

  saveCheckpoint(agent: string, state: AgentState): Promise<void> {
    return this.store.write(`agents/${agent}/checkpoint.safetensors`, encodeCheckpoint(state));
  }

  loadCheckpoint(agent: string): Promise<AgentState | undefined> {
    return this.store.read(`agents/${agent}/checkpoint.safetensors`, decodeCheckpoint);
  }

  private async saveAgent(agent: string, { state, warmUp }: Pretrained): Promise<void> {
    await this.store.remove(`agents/${agent}/checkpoint.safetensors`);
    await this.store.write(`agents/${agent}/warm-up.safetensors`, encodeWarmUp(warmUp));
    // This one marks the folder as complete.
    await this.store.write(`agents/${agent}/bootstrap.safetensors`, encodeCheckpoint(state));
  }
}
