// Keeps a served policy learning, and stores what has been learned so that a restart goes on from there.
import { setTimeout as sleep } from 'node:timers/promises';
import { type AgentState, type Policy, policyId, policyOf, trainable } from '../../learning/index.js';
import type { PolicyEntry, Status } from '../../protocol/index.js';

import { type LearningCounts, OnlineLearning, type UpdateSummary } from '../procedures/online-learning.js';
import type { Desk } from './desk.js';

const POLL_MS = 20;
const RETRY_MS = 1000;
const RECENT_POLICIES = 200;

/** Learning that began at one stored policy. */
interface Course {
  agent: string;
  firstRecord: number;
  learning: OnlineLearning;
  saved: { state: AgentState; id: string; atMs: number };
}

export class Training {
  private readonly counts: LearningCounts = { swaps: 0, refusals: 0, rollbacks: 0 };
  /** Most policies are never stored, but a client that has just seen an id may ask for it. */
  private readonly recent = new Map<string, { policy: Policy; agent: string; parent: string }>();
  private course: Course | undefined;
  private lastUpdate: UpdateSummary | null = null;
  private isStopped = false;
  private readonly running: Promise<void>;

  constructor(private readonly desk: Desk) {
    desk.rig.on('policy', (policy) => {
      if (!this.course) return;
      this.recent.set(policyId(policy), { policy, agent: this.course.agent, parent: this.course.saved.id });
      if (this.recent.size > RECENT_POLICIES) this.recent.delete(this.recent.keys().next().value!);
    });
    this.running = this.learnFromEpisodes();
  }

  get status(): Status['training'] {
    const { waitsFor } = this;
    const { count, shared } = this.desk.rig.records;
    const bufferShare = Math.min(1, (count - (this.course?.firstRecord ?? count)) / shared.capacity);
    return { running: waitsFor === null, waitsFor, ...this.counts, lastUpdate: this.lastUpdate, bufferShare };
  }

  private get waitsFor(): string | null {
    const { rig, session, operations } = this.desk;
    if (!rig.config.training.enabled) return 'trainer.start';
    if (operations.progress) return `the end of ${operations.progress.name}`;
    if (session.policy && !session.policy.agent) return 'a policy that was bootstrapped here';
    return rig.isDrivenByPolicy ? null : 'a policy to drive the mirror';
  }

  /** Only from within a change or an operation. Afterwards the live policy is a proven one, and stored. */
  async leave(spared: string[] = []): Promise<void> {
    const { course } = this;
    const { rig, session } = this.desk;
    if (!course) return;
    this.course = undefined;
    await course.learning.stop();
    if (!session.isPinned) await rig.returnTo(policyOf(course.learning.best));
    await this.save(course, spared);
  }

  async storeRecent(id: string): Promise<PolicyEntry | undefined> {
    const { policies } = this.desk;
    const known = this.recent.get(id);
    if (!known) return undefined;
    const parent = (await policies.find(known.parent))?.id ?? null;
    return policies.save(known.policy, { origin: 'trainer', parent, agent: known.agent, label: '' });
  }

  recentPolicy(id: string): Policy | undefined {
    return this.recent.get(id)?.policy;
  }

  /** So that what has been deleted does not come back. */
  forget(ids: string[]): void {
    for (const [id, { parent }] of this.recent) if (ids.includes(id) || ids.includes(parent)) this.recent.delete(id);
  }

  /** After the rig has stopped. */
  async stop(): Promise<void> {
    this.isStopped = true;
    await this.desk.operations.inTurn(() => this.leave());
    await this.running;
  }

  private async learnFromEpisodes(): Promise<void> {
    const { rig, bulletin } = this.desk;
    let episodeStart = rig.records.count;
    while (!this.isStopped) {
      await sleep(POLL_MS);
      const { count } = rig.records;
      if (this.waitsFor) episodeStart = count;
      if (count - episodeStart < rig.config.training.episodeFrames || rig.isOnTrial) continue;
      // In real time the next episode goes by while the trainer works.
      episodeStart = count;
      await this.learn().catch(async (error: Error) => {
        if (this.isStopped || rig.state.loop === 'tripped') return;
        bulletin.alarm(`training failed, and starts again from its last proven policy: ${error.message}`);
        await sleep(RETRY_MS);
      });
    }
  }

  private async learn(): Promise<void> {
    const { rig, operations } = this.desk;
    const course = await operations.inTurn(async () =>
      this.waitsFor || this.isStopped ? undefined : (this.course ??= await this.begin()),
    );
    await course?.learning.update();
    if (!course || performance.now() - course.saved.atMs < 1000 * rig.config.store.saveEverySeconds) return;
    await operations.inTurn(() => (course === this.course ? this.save(course) : undefined));
  }

  private async begin(): Promise<Course> {
    const { rig, session, policies } = this.desk;
    const { id, agent } = session.policy as PolicyEntry & { agent: string };
    const pretrained = await policies.loadBootstrap(agent);
    if (!pretrained) throw new Error(`the files of agent ${agent} are missing; call bootstrap.run`);
    const checkpoint = (await policies.loadCheckpoint(agent)) ?? pretrained.state;
    const live = rig.policy!;
    // The optimiser's moments belong to the checkpoint's own weights.
    const start =
      policyId(policyOf(checkpoint)) === policyId(live)
        ? checkpoint
        : {
            ...checkpoint,
            description: live.description,
            reconstructor: live.reconstructor,
            policy: trainable(live.weights),
          };
    const firstRecord = Math.max(0, rig.records.count - rig.config.training.episodeFrames);
    const learning = new OnlineLearning(rig, pretrained, {
      start,
      firstRecord,
      isPinned: session.isPinned,
      counts: this.counts,
      onUpdate: (summary) => {
        this.lastUpdate = summary;
        this.desk.bulletin.post({ kind: 'update', ...summary });
      },
    });
    return { agent, firstRecord, learning, saved: { state: start, id, atMs: performance.now() } };
  }

  private async save(course: Course, spared: string[] = []): Promise<void> {
    const { rig, session, policies, bulletin } = this.desk;
    const { agent, learning, saved } = course;
    const state = learning.best;
    saved.atMs = performance.now();
    if (state === saved.state) return;
    try {
      const entry = await policies.save(policyOf(state), { origin: 'trainer', parent: saved.id, agent, label: '' });
      saved.id = entry.id;
      if (!session.isPinned) session.policy = entry;
      await session.save();
      await policies.makeRoom(rig.config.store.policies, [entry.id, ...spared, ...(await session.policiesInUse())]);
      await policies.saveCheckpoint(agent, state);
      saved.state = state;
    } catch (error) {
      bulletin.alarm(`what has been learned is not stored: ${(error as Error).message}`);
    }
  }
}
