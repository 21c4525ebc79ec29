// Copies the loop's records to the disk, a second at a time. The loop never waits for it; what it is too slow for is counted.
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../errors.js';
import { encodeHeader, encodeTable, padding, type Row, valuesIn } from '../formats/index.js';
import { nowUs } from '../hal/index.js';
import type { RecordingEntry } from '../protocol/index.js';
import { DETAIL_SLOTS, type RecordSpan } from '../rtc/index.js';
import { COLUMNS, FORMAT, newId, type Recordings, rowOf, shapeOf, TABLE, vectorOf, VERSION } from '../store/index.js';
import type { Needs } from '../system/index.js';

const POLL_MS = 20;
const PIECE_MS = 1000;
const PIECE_BYTES = 8 * 2 ** 20;

export type RecordingPlan = Pick<RecordingEntry, 'origin' | 'streams' | 'label'>;

export type Recorded = 'loop' | 'config' | 'bench' | 'calibration';

export class Recorder {
  /** Never rejects. */
  readonly ended: Promise<RecordingEntry>;
  failure: string | undefined;
  private readonly epochS = Date.now() / 1000 - nowUs() / 1e6;
  private readonly streams;
  private readonly pieceFrames: number;
  private position: number;
  private end: number;
  private pieces = 0;
  private lostSinceRow = 0;
  private reason = 'it has all its frames';

  private constructor(
    private readonly system: Needs<Recorded>,
    private readonly recordings: Recordings,
    readonly entry: RecordingEntry,
    { first, count }: RecordSpan,
  ) {
    const shapes = entry.streams.map((name) => ({ name, shape: shapeOf(name, system) }));
    const frameBytes = shapes.reduce((sum, { shape }) => sum + 4 * valuesIn(shape), 0);
    this.pieceFrames = Math.min(DETAIL_SLOTS / 4, Math.ceil(PIECE_BYTES / frameBytes));
    this.streams = shapes.map(({ name, shape }) => ({
      name,
      shape,
      size: valuesIn(shape),
      values: new Float32Array(this.pieceFrames * valuesIn(shape)),
    }));
    [this.position, this.end] = [first, first + count];
    this.ended = this.run();
  }

  static async start(
    system: Needs<Recorded>,
    recordings: Recordings,
    plan: RecordingPlan,
    span: RecordSpan,
  ): Promise<Recorder> {
    const lack = await recordings.lackOfRoom(system.config.store.reserveMiB, plan.origin);
    if (lack) throw new Refusal(lack);
    const counts = { frames: 0, missed: 0, lost: 0, bytes: 0 };
    const calibration = system.calibration?.id ?? null;
    const entry = await recordings.add({ id: newId(), ...plan, calibration, ending: null, ...counts });
    return new Recorder(system, recordings, entry, span);
  }

  /** Every frame up to now is still written. */
  stop(reason: string): Promise<RecordingEntry> {
    [this.end, this.reason] = [Math.min(this.end, this.system.loop.records.count), reason];
    return this.ended;
  }

  private async run(): Promise<RecordingEntry> {
    const { system, recordings, entry } = this;
    try {
      while (this.position < this.end) {
        await this.untilPieceIsDue();
        const lack = await recordings.lackOfRoom(system.config.store.reserveMiB, entry.origin);
        if (lack) throw new Error(lack);
        await this.write(this.copy());
      }
    } catch (error) {
      this.failure = (error as Error).message;
    }
    const remains = await recordings.remains(entry, this.pieces).catch(() => undefined);
    this.failure = remains?.ending ?? this.failure;
    Object.assign(entry, remains, { ending: this.failure ?? this.reason });
    // If even this cannot be written, the pieces are counted when the recording is next listed.
    return recordings.update(entry.id, ({ label }) => ({ ...entry, label })).catch(() => entry);
  }

  private async untilPieceIsDue(): Promise<void> {
    const dueMs = performance.now() + PIECE_MS;
    const isFull = (): boolean =>
      this.system.loop.records.count >= Math.min(this.end, this.position + this.pieceFrames);
    while (!isFull() && performance.now() < dueMs) await sleep(POLL_MS);
  }

  private copy(): Row[] {
    const [{ telemetry }, { bench }] = [this.system.loop, this.system];
    const record = telemetry.blank();
    const rows: Row[] = [];
    const last = Math.min(this.end, telemetry.records.count);
    for (; this.position < last && rows.length < this.pieceFrames; this.position++) {
      if (this.position < telemetry.details.oldest || !telemetry.read(this.position, record)) {
        this.lostSinceRow++;
        this.entry.lost++;
        continue;
      }
      for (const { name, size, values } of this.streams)
        values.set(record[vectorOf(name)].subarray(0, size), rows.length * size);
      rows.push(rowOf(record, this.lostSinceRow, this.epochS, bench.mirror.unitNm));
      this.lostSinceRow = 0;
    }
    return rows;
  }

  private async write(rows: Row[]): Promise<void> {
    if (rows.length === 0) return;
    const { entry } = this;
    const { frameRateHz, delayFrames, mirror } = this.system.bench;
    const cards = {
      FORMAT,
      VERSION,
      RATE_HZ: frameRateHz,
      DELAY: delayFrames,
      UNIT_NM: mirror.unitNm,
      CALIB: entry.calibration ?? '',
    };
    // In place: mapping and unmapping megabytes every second holds up the loop's thread too.
    const images = this.streams.flatMap(({ name, shape, size, values }) => {
      const pixels = Buffer.from(values.buffer, 0, 4 * rows.length * size).swap32();
      return [
        encodeHeader('IMAGE', [rows.length, ...shape], { EXTNAME: name.toUpperCase() }),
        pixels,
        padding(pixels.length),
      ];
    });
    const file = [encodeHeader('PRIMARY', [], cards), ...encodeTable(TABLE, COLUMNS, rows), ...images];
    await this.recordings.writePiece(entry.id, this.pieces, file);
    this.pieces++;
    entry.frames += rows.length;
    entry.missed += rows.reduce((sum, row) => sum + Number(row.SKIPPED), 0);
    entry.bytes += file.reduce((sum, part) => sum + part.length, 0);
  }
}
