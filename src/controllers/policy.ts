// A learned policy (Eq. 2), in two parts: the history's share is summed before the frame comes.
import type { Executable } from '../compute/index.js';
import type { Controller, Observation } from './controller.js';
import type { History } from './history.js';

export class PolicyController implements Controller {
  readonly name = 'policy';
  private memory: Float32Array = new Float32Array();

  constructor(
    readonly leak: number,
    readonly historyFrames: number,
    private readonly recall: Executable<'pastObservations' | 'pastActions', 'memory'>,
    private readonly head: Executable<'observation' | 'memory', 'action'>,
  ) {}

  async act({ observation }: Pick<Observation, 'observation'>): Promise<Float32Array> {
    return (await this.head.run({ observation, memory: this.memory })).action;
  }

  async prepareNext(history: History): Promise<void> {
    this.memory = (await this.recall.run(history.newest(this.historyFrames - 1))).memory;
  }

  get executables(): Pick<Executable, 'release'>[] {
    return [this.recall, this.head];
  }
}
