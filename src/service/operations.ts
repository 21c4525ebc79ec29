// Takes an operator's requests one at a time. An opening of the loop overtakes them all.
import { AsyncLocalStorage } from 'node:async_hooks';
import pLimit from 'p-limit';
import { Refusal } from '../errors.js';
import type { Operation } from '../procedures/index.js';
import type { Status } from '../protocol/index.js';
import type { LoopHandle } from '../system/index.js';
import type { EventLog } from './events.js';

// Progress is posted in steps of this size.
const NOTABLE_FRACTION = 0.005;

/** Within a client's request: aborted once that client has withdrawn it, or has gone. */
export const requester = new AsyncLocalStorage<AbortSignal>();

export class Operations {
  progress: Status['operation'] = null;
  /** For a short task that may also run during a long operation. */
  readonly inTurn = pLimit(1);
  private running: { cancel: AbortController; signal: AbortSignal; ended: Promise<unknown> } | undefined;

  constructor(
    private readonly loop: LoopHandle,
    private readonly events: EventLog,
  ) {}

  /** A short change. Its signal is aborted if the loop has been opened, or has tripped, since it was asked for. */
  change<Outcome>(task: (signal: AbortSignal) => Promise<Outcome>): Promise<Outcome> {
    const [signal, client] = [this.loop.untilOpened, requester.getStore()];
    return this.afterTidying(async () => {
      await this.loop.opened;
      if (client?.aborted) throw new Refusal('its client gave up while it waited for its turn');
      this.requireIdle();
      return refusingIfAborted(task(signal), signal);
    });
  }

  /** In its turn, once an operation that has been cancelled has ended. */
  afterTidying<Outcome>(task: () => Promise<Outcome>): Promise<Outcome> {
    return this.running?.signal.aborted ? this.ended().then(() => this.inTurn(task)) : this.inTurn(task);
  }

  /** A long operation. Until it ends every other change is refused or, if it `isBrief`, kept waiting. */
  async run<Outcome>(
    name: string,
    task: (operation: Operation) => Promise<Outcome>,
    isBrief = false,
  ): Promise<Outcome> {
    const { done } = await this.change(async (untilOpened) => {
      untilOpened.throwIfAborted();
      const cancel = new AbortController();
      const signal = AbortSignal.any([cancel.signal, untilOpened]);
      this.report(name, 0);
      const work = task({ signal, report: (phase, fraction) => this.report(phase, fraction) });
      const ending = refusingIfAborted(work, signal).finally(() => {
        [this.running, this.progress] = [undefined, null];
        this.events.post({ kind: 'idle' });
      });
      this.running = { cancel, signal, ended: ending.catch(() => undefined) };
      if (isBrief) await this.ended();
      return { done: ending };
    });
    return done;
  }

  async cancel(): Promise<void> {
    if (!this.running) return;
    this.running.cancel.abort(new Error('it was cancelled'));
    // A poke or an episode of turbulence need not be played to its end.
    if (!this.loop.isClosed) await this.loop.open();
    await this.ended();
  }

  async ended(): Promise<void> {
    await this.running?.ended;
  }

  requireIdle(): void {
    if (this.progress) throw new Refusal(`${this.progress.name} is running; wait for it, or call operation.cancel`);
  }

  private report(name: string, fraction: number): void {
    const last = this.progress;
    if (last?.name === name && fraction < 1 && Math.abs(fraction - last.fraction) < NOTABLE_FRACTION) return;
    this.progress = { name, fraction };
    this.events.post({ kind: 'progress', name, fraction });
  }
}

async function refusingIfAborted<Outcome>(work: Promise<Outcome>, signal: AbortSignal): Promise<Outcome> {
  try {
    return await work;
  } catch (error) {
    throw signal.aborted ? new Refusal(`it did not finish: ${(signal.reason as Error).message}`) : error;
  }
}
