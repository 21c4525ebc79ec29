// Keeps a served policy learning, and stores what has been learned so that a restart goes on from there.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AgentState,
  type ConvolutionalPolicy,
  type Policy,
  policyId,
  policyOf,
  trainable,
} from '../learning/index.js';
import {
  awaitedLater,
  type Learning,
  type LearningCounts,
  learnOnline,
  OnlineAgent,
  type UpdateSummary,
} from '../procedures/index.js';
import type { PolicyEntry, Status } from '../protocol/index.js';
import type { Needs } from '../system/index.js';
import type { Context } from './context.js';

const POLL_MS = 20;
const RETRY_MS = 1000;
const RECENT_POLICIES = 200;

/** Learning that began at one stored policy. */
interface TrainingRun {
  agentId: string;
  agent: OnlineAgent;
  learning?: Promise<void>;
  saved: { state: AgentState; id: string; atMs: number };
}

export class Training {
  readonly counts: LearningCounts = { swaps: 0, refusals: 0, rollbacks: 0 };
  /** Most policies are never stored, but a client that has just seen an id may ask for it. */
  private readonly recent = new Map<string, { policy: Policy; agent: string; parent: string }>();
  private run: TrainingRun | undefined;
  private lastUpdate: UpdateSummary | null = null;
  private episodeStart = 0;
  /** No bootstrap was found to lend an imported policy its warm-up buffer. */
  private lacksBootstrap = false;
  private isStopped = false;
  private readonly running: Promise<void>;
  // The first failure has raised the alarm.
  private readonly retrying = setInterval(
    () => void this.context.operations.inTurn(() => this.storeHeld()).catch(() => undefined),
    RETRY_MS,
  ).unref();

  constructor(
    private readonly context: { system: Learning & Needs<'calibration'> } & Pick<
      Context,
      'loop' | 'operations' | 'session' | 'policies' | 'events'
    >,
  ) {
    context.system.policy.on('changed', (policy) => {
      if (!this.run) return;
      this.recent.set(policyId(policy), { policy, agent: this.run.agentId, parent: this.run.saved.id });
      if (this.recent.size > RECENT_POLICIES) this.recent.delete(this.recent.keys().next().value!);
    });
    this.running = this.keepLearning();
  }

  get status(): Omit<Status['training'], 'cpuShare' | 'starved'> {
    const { waitsFor } = this;
    const { count, shared } = this.context.loop.records;
    const bufferShare = Math.min(1, (count - (this.run?.agent.firstRecord ?? count)) / shared.capacity);
    return { running: waitsFor === null, waitsFor, ...this.counts, lastUpdate: this.lastUpdate, bufferShare };
  }

  private get waitsFor(): string | null {
    const { system, loop, session, operations } = this.context;
    if (!system.config.training.enabled) return 'trainer.start';
    if (operations.progress) return `the end of ${operations.progress.name}`;
    const { agent, origin, filters } = session.policy ?? {};
    if (agent === null && (filters === null || origin !== 'import'))
      return 'a policy that was bootstrapped or imported as weights';
    if (agent === null && session.isPinned) return 'policy.unpin';
    if (agent === null && this.lacksBootstrap) return 'a bootstrap on this bench, for its warm-up buffer';
    return loop.isDrivenByPolicy ? null : 'a policy to drive the mirror';
  }

  /** Only from within a change or an operation. Afterwards the live policy is a proven one, and stored. */
  async leave(spared: string[] = []): Promise<void> {
    const { run } = this;
    const { system, session } = this.context;
    this.lacksBootstrap = false;
    if (!run) return;
    this.run = undefined;
    run.agent.stop.abort();
    await run.learning?.catch(() => undefined);
    if (!session.isPinned) await system.policy.returnTo(policyOf(run.agent.best));
    await this.save(run, spared);
  }

  async storeRecent(id: string): Promise<PolicyEntry | undefined> {
    const { policies } = this.context;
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

  /** After the system has stopped. */
  async stop(): Promise<void> {
    this.isStopped = true;
    const { operations, session, events } = this.context;
    clearInterval(this.retrying);
    await operations.inTurn(() => this.leave());
    await this.storeHeld().catch((error: Error) => events.alarm(`a policy that was in use is lost: ${error.message}`));
    await session.close();
    await this.running;
  }

  private async keepLearning(): Promise<void> {
    const { loop, events } = this.context;
    while (await this.nextEpisode()) {
      await this.learn().catch(async (error: Error) => {
        if (this.isStopped || loop.state.loop === 'tripped') return;
        events.alarm(`training failed, and starts again from its last proven policy: ${error.message}`);
        await sleep(RETRY_MS);
      });
    }
  }

  /** In real time the next episode goes by while the trainer works. False once the server is stopping. */
  private async nextEpisode(signal?: AbortSignal): Promise<boolean> {
    const { system, loop } = this.context;
    for (await sleep(POLL_MS, null, { signal }); !this.isStopped; await sleep(POLL_MS, null, { signal })) {
      const { count } = loop.records;
      if (this.waitsFor) this.episodeStart = count;
      if (count - this.episodeStart < system.config.training.episodeFrames || system.policy.isOnTrial) continue;
      this.episodeStart = count;
      return true;
    }
    return false;
  }

  private async *episodesOf(run: TrainingRun): AsyncGenerator<void> {
    const { system, operations } = this.context;
    do {
      yield;
      if (performance.now() - run.saved.atMs < 1000 * system.config.store.saveEverySeconds) continue;
      run.saved.atMs = performance.now();
      // Not awaited, since whoever has the turn may be waiting for this run to end.
      void operations.inTurn(() => (run === this.run ? this.save(run) : undefined));
    } while (await this.nextEpisode(run.agent.stop.signal));
  }

  private async learn(): Promise<void> {
    const { system, operations, events } = this.context;
    const started = await operations.inTurn(async () => {
      if (this.waitsFor || this.isStopped) return undefined;
      const run = (this.run ??= await this.begin());
      if (!run) return undefined;
      const report = (summary: UpdateSummary): void => events.post({ kind: 'update', ...(this.lastUpdate = summary) });
      run.learning = awaitedLater(learnOnline(system, run.agent, this.episodesOf(run), report));
      return run;
    });
    await started?.learning;
  }

  private async begin(): Promise<TrainingRun | undefined> {
    const { system, loop, session, policies, events } = this.context;
    const live = system.policy.current as ConvolutionalPolicy;
    const entry = session.policy!.agent ? session.policy : await policies.adopt(live, system, system.config.seed);
    this.lacksBootstrap = !entry;
    if (!entry) return undefined;
    const { id, agent } = (session.policy = entry) as PolicyEntry & { agent: string };
    const pretrained = await policies.loadBootstrap(agent);
    if (!pretrained) throw new Error(`the files of agent ${agent} are missing; call bootstrap.run`);
    const stored = await policies
      .loadCheckpoint(agent)
      .catch((error: Error) => events.alarm(`training goes on with the bootstrap's dynamics models: ${error.message}`));
    const checkpoint = stored ?? pretrained.state;
    // The optimiser's moments belong to the checkpoint's own weights.
    const start =
      policyId(policyOf(checkpoint)) === policyId(live)
        ? checkpoint
        : {
            ...checkpoint,
            description: live.description,
            reconstructor: live.reconstructor,
            projection: live.projection,
            policy: trainable(live.weights),
          };
    const firstRecord = Math.max(0, loop.records.count - system.config.training.episodeFrames);
    const online = new OnlineAgent(system, pretrained);
    Object.assign(online, { best: start, firstRecord, isPinned: session.isPinned, counts: this.counts });
    online.onAlarm = (message) => events.alarm(message);
    return { agentId: agent, agent: online, saved: { state: start, id, atMs: performance.now() } };
  }

  private async save(run: TrainingRun, spared: string[] = []): Promise<void> {
    const { system, session, policies, events } = this.context;
    const [{ agentId: agent, saved }, state] = [run, run.agent.best];
    if (state === saved.state) return;
    // It is live whether or not the disk takes it, and an operator may be about to pin it.
    const entry = await policies.hold(policyOf(state), { origin: 'trainer', parent: saved.id, agent, label: '' });
    const failure = await policies.storeHeld([entry.id]).catch((error: Error) => error);
    if (!session.isPinned) session.policy = entry;
    policies.holdOnly([...session.ownPolicies, ...spared]);
    await session.save();
    try {
      if (failure) throw failure;
      saved.id = entry.id;
      await policies.makeRoom(system.config.store.policies, [entry.id, ...spared, ...(await session.policiesInUse())]);
      await policies.saveCheckpoint(agent, state);
      saved.state = state;
    } catch (error) {
      events.alarm(`what has been learned is not stored: ${(error as Error).message}`);
    }
  }

  private storeHeld(): Promise<void> {
    return this.context.policies.storeHeld(this.context.session.ownPolicies);
  }
}
