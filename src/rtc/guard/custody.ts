// Shared memory that says which thread may touch the bench, what it is busy with, and what the mirror last took.
// The main thread hands custody over and reads the rest; only a thread that was given custody writes.
const [HOLDER, BEATS, TASK, IS_KNOWN] = [0, 1, 2, 3];

export const TASKS = [
  'connect',
  'mirror.acquire',
  'mirror.write',
  'mirror.release',
  'camera.next',
  'own work',
] as const;
export type Task = (typeof TASKS)[number];

export interface SharedCustody {
  words: Int32Array;
  shape: Float32Array;
  /** Which holder this is. */
  turn: number;
}

export class Custody {
  constructor(private readonly shared: SharedCustody) {}

  static create(cells: number): Custody {
    const [words, shape] = [new SharedArrayBuffer(16), new SharedArrayBuffer(4 * cells)];
    return new Custody({ words: new Int32Array(words), shape: new Float32Array(shape), turn: 0 });
  }

  /** A thread that wakes from a hang finds this false, and must then leave the bench alone. */
  get isHeld(): boolean {
    return Atomics.load(this.shared.words, HOLDER) === this.shared.turn;
  }

  /** It changes for as long as the holder is not stuck. */
  get beats(): number {
    return Atomics.load(this.shared.words, BEATS);
  }

  get task(): Task {
    return TASKS[Atomics.load(this.shared.words, TASK)];
  }

  /** The last command that the mirror took, if it is known still to have it. */
  get shape(): Float32Array | undefined {
    return Atomics.load(this.shared.words, IS_KNOWN) ? this.shared.shape : undefined;
  }

  get likeliestShape(): Float32Array {
    return this.shared.shape;
  }

  /** For a mirror that cannot tell its shape, and has not been written yet. */
  presume(shape: Float32Array): void {
    if (!this.shape) this.shared.shape.set(shape);
  }

  /** For the next holder. The last one loses it. */
  handOver(): SharedCustody {
    const turn = Atomics.add(this.shared.words, HOLDER, 1) + 1;
    Atomics.store(this.shared.words, TASK, TASKS.indexOf('connect'));
    Atomics.add(this.shared.words, BEATS, 1);
    return { ...this.shared, turn };
  }

  /** From a holder that is dead or hangs. */
  revoke(): void {
    if (this.task === 'mirror.write') this.record(undefined);
    this.handOver();
  }

  begin(task: Task): void {
    if (!this.isHeld) return;
    Atomics.store(this.shared.words, TASK, TASKS.indexOf(task));
    Atomics.add(this.shared.words, BEATS, 1);
  }

  /** Also after custody has passed, since a write that hung may land at any time. */
  record(shape: Float32Array | undefined): void {
    if (shape) this.shared.shape.set(shape);
    Atomics.store(this.shared.words, IS_KNOWN, Number(shape !== undefined));
  }
}
