// Keeps a served policy learning, and saves what has been learned so that a restart goes on from there.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import {
  type AgentState,
  decodeCheckpoint,
  encodeCheckpoint,
  encodePolicy,
  policyId,
  policyOf,
} from '../learning/index.js';
import { CONTROLLERS } from '../rtc/index.js';
import { agentFolder } from './preparation.js';
import type { Pretrained } from './procedures/curriculum.js';
import { type LearningCounts, OnlineLearning } from './procedures/online-learning.js';
import type { Rig } from './rig.js';
import type { Store } from './store.js';

const SAVE_EVERY_MS = 10_000;
const RETRY_MS = 1000;
const POLICIES_KEPT = 50;

export class ServedLearning {
  private saved: AgentState;
  private savedAtMs = performance.now();
  private isStopped = false;
  private readonly running: Promise<void>;

  private constructor(
    private readonly rig: Rig,
    private readonly store: Store,
    private readonly log: Logger,
    private readonly learning: OnlineLearning,
  ) {
    this.saved = learning.proven;
    this.running = rig.config.training.enabled ? this.learnFromEpisodes() : Promise.resolve();
  }

  /** Gives the rig the newest policy that has proved itself. */
  static async begin(rig: Rig, store: Store, log: Logger, pretrained: Pretrained): Promise<ServedLearning> {
    const stored = await store.read(`${agentFolder(rig.config)}/checkpoint.safetensors`, decodeCheckpoint);
    // One from before the bootstrap was made anew sees through another reconstructor, at other scales.
    const sameLineage =
      stored &&
      policyId(policyOf({ ...stored, policy: pretrained.state.policy })) === policyId(policyOf(pretrained.state));
    const proven = sameLineage ? stored : pretrained.state;
    await rig.usePolicy(policyOf(proven));
    return new ServedLearning(rig, store, log, new OnlineLearning(rig, pretrained, proven));
  }

  get counts(): LearningCounts {
    return this.learning.counts;
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await this.learning.stop();
    await this.running;
    await this.save();
  }

  private async learnFromEpisodes(): Promise<void> {
    const { rig } = this;
    const { episodeFrames } = rig.config.training;
    const policy = CONTROLLERS.indexOf('policy');
    let episodeStart = rig.records.count;
    while (!this.isStopped) {
      try {
        // In real time the next episode goes by while the trainer works, and may be over already.
        await rig.passFrames(Math.min(50, episodeFrames));
        const { count } = rig.records;
        if (rig.records.scalar(count - 1, 'controller') !== policy) episodeStart = count;
        if (count - episodeStart < episodeFrames || rig.isOnTrial || this.isStopped) continue;
        episodeStart = count;
        await this.learning.update();
        if (performance.now() - this.savedAtMs > SAVE_EVERY_MS) await this.save();
      } catch (error) {
        if (this.isStopped) return;
        if (rig.state.loop !== 'tripped')
          this.log.error(`training failed, and restarts from its checkpoint: ${(error as Error).message}`);
        await sleep(RETRY_MS);
      }
    }
  }

  private async save(): Promise<void> {
    const { proven } = this.learning;
    if (proven === this.saved) return;
    this.savedAtMs = performance.now();
    const folder = agentFolder(this.rig.config);
    const policy = policyOf(proven);
    try {
      await this.store.write(`${folder}/policies/${policyId(policy)}.safetensors`, encodePolicy(policy));
      await this.store.write(`${folder}/checkpoint.safetensors`, encodeCheckpoint(proven));
      await this.store.keepNewest(`${folder}/policies`, /^[0-9a-f]{12}\.safetensors$/, POLICIES_KEPT);
      this.saved = proven;
    } catch (error) {
      this.log.error(`what has been learned is not saved yet: ${(error as Error).message}`);
    }
  }
}
