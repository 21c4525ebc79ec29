// The shared-memory ring that carries everything that moves once a frame.
// One thread writes and never waits. Any number read, and each can tell when a slot was overwritten under it.

export interface RingLayout<Scalar extends string, Vector extends string> {
  capacity: number;
  scalars: readonly Scalar[];
  /** Length of each float32 vector. */
  vectors: Record<Vector, number>;
}

/** What to post to another thread, which wraps it in a `Ring` of its own. */
export interface SharedRing<Scalar extends string, Vector extends string> extends RingLayout<Scalar, Vector> {
  memory: SharedArrayBuffer;
}

export type Entry<Scalar extends string, Vector extends string> = Record<Scalar, number> & Record<Vector, Float32Array>;

// Memory: two int64 counters, then float64 scalars for every slot, then float32 vectors for every slot.
// The writer raises BEGUN before it touches a slot and FINISHED after, so entry i is whole for as long as
// BEGUN - capacity <= i < FINISHED.
const BEGUN = 0;
const FINISHED = 1;
const COUNTER_BYTES = 16;

const totalLength = (vectors: Record<string, number>): number => Object.values(vectors).reduce((sum, n) => sum + n, 0);

export class Ring<Scalar extends string, Vector extends string> {
  private readonly counters: BigInt64Array;
  private readonly scalars: Float64Array;
  private readonly vectors: Float32Array;
  private readonly vectorNames: Vector[];
  private readonly offsets = {} as Record<Vector, number>;
  private readonly slotLength: number;

  static create<Scalar extends string, Vector extends string>(
    layout: RingLayout<Scalar, Vector>,
  ): Ring<Scalar, Vector> {
    const slotBytes = 8 * layout.scalars.length + 4 * totalLength(layout.vectors);
    return new Ring({ ...layout, memory: new SharedArrayBuffer(COUNTER_BYTES + layout.capacity * slotBytes) });
  }

  constructor(readonly shared: SharedRing<Scalar, Vector>) {
    this.counters = new BigInt64Array(shared.memory, 0, 2);
    this.scalars = new Float64Array(shared.memory, COUNTER_BYTES, shared.capacity * shared.scalars.length);
    this.vectors = new Float32Array(shared.memory, COUNTER_BYTES + this.scalars.byteLength);
    this.vectorNames = Object.keys(shared.vectors) as Vector[];
    this.slotLength = 0;
    for (const name of this.vectorNames) {
      this.offsets[name] = this.slotLength;
      this.slotLength += shared.vectors[name];
    }
  }

  /** Entries ever written. The newest has index `count - 1`. */
  get count(): number {
    return Number(Atomics.load(this.counters, FINISHED));
  }

  get oldest(): number {
    // A read-modify-write, because a plain atomic load lets Arm move the caller's earlier reads after it.
    return Math.max(0, Number(Atomics.add(this.counters, BEGUN, 0n)) - this.shared.capacity);
  }

  /** One scalar of so many entries in a row. */
  column(name: Scalar, first: number, count: number): number[] {
    return Array.from({ length: count }, (_, offset) => this.scalar(first + offset, name));
  }

  write(entry: Entry<Scalar, Vector>): void {
    const { scalars, capacity } = this.shared;
    const index = this.count;
    const slot = index % capacity;
    Atomics.exchange(this.counters, BEGUN, BigInt(index + 1));
    for (let field = 0; field < scalars.length; field++)
      this.scalars[slot * scalars.length + field] = entry[scalars[field]];
    for (const name of this.vectorNames) this.vector(index, name).set(entry[name]);
    Atomics.add(this.counters, FINISHED, 1n);
    Atomics.notify(this.counters, FINISHED);
  }

  /** Reads in place. What was read is good only if `index >= oldest` afterwards. */
  scalar(index: number, name: Scalar): number {
    const { scalars, capacity } = this.shared;
    return this.scalars[(index % capacity) * scalars.length + scalars.indexOf(name)];
  }

  /** A view in place, under the same rule as `scalar`. */
  vector(index: number, name: Vector): Float32Array {
    const start = (index % this.shared.capacity) * this.slotLength + this.offsets[name];
    return this.vectors.subarray(start, start + this.shared.vectors[name]);
  }

  blank(): Entry<Scalar, Vector> {
    const scalars = this.shared.scalars.map((name) => [name, 0]);
    const vectors = this.vectorNames.map((name) => [name, new Float32Array(this.shared.vectors[name])]);
    return Object.fromEntries([...scalars, ...vectors]) as Entry<Scalar, Vector>;
  }

  /** Copies an entry out. False if it is not written yet, or was overwritten before the copy ended. */
  read(index: number, into: Entry<Scalar, Vector>): boolean {
    if (index < 0 || index >= this.count) return false;
    for (const name of this.shared.scalars) (into as Record<Scalar, number>)[name] = this.scalar(index, name);
    for (const name of this.vectorNames) into[name].set(this.vector(index, name));
    return index >= this.oldest;
  }

  /** Blocks the calling thread until entry `index` exists. False on a timeout. */
  waitFor(index: number, timeoutMs: number): boolean {
    // The notice of an earlier entry may come late, and wake this thread for nothing.
    for (let count = this.count; count <= index; count = this.count) {
      if (Atomics.wait(this.counters, FINISHED, BigInt(count), timeoutMs) === 'timed-out') break;
    }
    return this.count > index;
  }
}

/** One reader's place in a ring. The entry it returns is its own copy, valid until its next call. */
export class RingReader<Scalar extends string, Vector extends string> {
  /** Entries that were overwritten or passed over before this reader got them. */
  lost = 0;
  private readonly entry: Entry<Scalar, Vector>;

  constructor(
    private readonly ring: Ring<Scalar, Vector>,
    public position = ring.count,
  ) {
    this.entry = ring.blank();
  }

  next(): Entry<Scalar, Vector> | undefined {
    while (this.position < this.ring.count) {
      if (this.ring.read(this.position++, this.entry)) return this.entry;
      this.lost++;
      this.skipTo(this.ring.oldest);
    }
    return undefined;
  }

  newest(): Entry<Scalar, Vector> | undefined {
    this.skipTo(this.ring.count - 1);
    return this.next();
  }

  private skipTo(index: number): void {
    if (index <= this.position) return;
    this.lost += index - this.position;
    this.position = index;
  }
}
