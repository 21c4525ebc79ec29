// The bench's light, switched by the bench or, where it cannot, by the operator.
import { EventEmitter, once } from 'node:events';
import type { Source, SwitchableSource } from '../hal/index.js';
import type { LoopHandle } from './loop-handle.js';

interface Light {
  name: Source;
  magnitude?: number;
}

export class LightSource extends EventEmitter<{ asked: [Source]; declared: [] }> {
  /** What the operator has been asked to switch to. */
  awaited: Source | undefined;
  private chosen: Light | undefined;

  constructor(
    private readonly switcher: (SwitchableSource & { read?(): Light | undefined }) | undefined,
    private readonly loop: LoopHandle,
  ) {
    super();
  }

  /** From the bench itself, where that can tell. Undefined until it has been switched or declared. */
  get current(): Light | undefined {
    return this.switcher?.read ? this.switcher.read() : this.chosen;
  }

  get isManual(): boolean {
    return !this.switcher;
  }

  /** The loop's next frame shows the new source, unless the wait for it was cut short by an opening, a trip or a fault. */
  async select(name: Source, magnitude?: number): Promise<void> {
    const [{ loop }, signal] = [this, this.loop.untilOpened];
    const frame = (await this.change(name, magnitude, signal)) ?? 0;
    while (loop.frame < frame - 1 && !signal.aborted && !loop.benchState.problem) await loop.call.passFrames(1);
  }

  /** The operator says how it stands. */
  declare(name: Source): void {
    this.chosen = { name };
    this.emit('declared');
  }

  /** Resolves with the first frame that shows it, if that is known. */
  private async change(name: Source, magnitude: number | undefined, signal: AbortSignal): Promise<number | undefined> {
    if (this.switcher) {
      // At once, so that a procedure that is cancelled meanwhile knows that it must switch back.
      this.chosen = { name, magnitude };
      return this.switcher.select(name, magnitude).catch((error: Error) => {
        this.chosen = undefined;
        throw error;
      });
    }
    try {
      while (this.current?.name !== name) {
        this.emit('asked', (this.awaited = name));
        await once(this, 'declared', { signal });
      }
      return undefined;
    } finally {
      this.awaited = undefined;
    }
  }
}
