// The live policy and, while it is on trial, the one before it, loaded and ready to take over again.
import type { PolicyController } from '../controllers/index.js';
import type { Loop, Reconstructor } from './loop.js';

export interface LoadedPolicy {
  controller: PolicyController;
  reconstructor: Reconstructor;
  /** Its id, as the records hold it. */
  number: number;
}

/** Only between frames. The loop's history and accumulated command carry over every change. */
export class PolicySlot {
  private current: LoadedPolicy | undefined;
  private fallback: LoadedPolicy | undefined;

  /** `later` runs a task in the slack of another frame. */
  constructor(
    private readonly loop: Loop,
    private readonly later: (task: () => Promise<void>) => void,
  ) {}

  get live(): LoadedPolicy {
    if (!this.current) throw new Error('there is no policy yet');
    return this.current;
  }

  get isOnTrial(): boolean {
    return this.fallback !== undefined;
  }

  /** The last policy to have been kept stays loaded until `keep` or `rollBack`. */
  async install(policy: LoadedPolicy): Promise<void> {
    const unproven = this.fallback && this.current;
    this.fallback ??= this.current;
    await this.goLive(policy);
    this.retire(unproven);
  }

  keep(): void {
    const retired = this.fallback;
    this.fallback = undefined;
    this.retire(retired);
  }

  async rollBack(): Promise<void> {
    const { fallback, current: failed } = this;
    if (!fallback) return;
    await this.goLive(fallback);
    this.fallback = failed;
    this.keep();
  }

  private retire(policy: LoadedPolicy | undefined): void {
    if (!policy) return;
    const isShared = [this.current, this.fallback].some((other) => other?.reconstructor === policy.reconstructor);
    // One a frame: each takes a fifth of one.
    for (const executable of [...policy.controller.executables, ...(isShared ? [] : [policy.reconstructor])])
      this.later(() => executable.release());
  }

  private async goLive(policy: LoadedPolicy): Promise<void> {
    const { loop, current: old } = this;
    this.current = policy;
    loop.record.policy = policy.number;
    if (old && loop.reconstructor === old.reconstructor) loop.reconstructor = policy.reconstructor;
    if (old && loop.driver === old.controller) await loop.drive(policy.controller);
  }
}
