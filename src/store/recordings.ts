// The stored recordings. Each is a folder of numbered pieces, any of which is a whole FITS file.
import { InputError } from '../errors.js';
import { models, type RecordingEntry } from '../protocol/index.js';
import { Catalogue } from './catalogue.js';
import { Recording } from './recording.js';
import type { Store } from './store.js';

const DELETED = 'its files were deleted';

async function countsIn(paths: string[]): Promise<Pick<RecordingEntry, 'frames' | 'bytes' | 'missed' | 'lost'>> {
  const recording = paths.length > 0 ? await Recording.open(paths) : undefined;
  const counts = { frames: recording?.frames ?? 0, bytes: recording?.bytes ?? 0, missed: 0, lost: 0 };
  for await (const { SKIPPED, LOST } of recording?.rows() ?? []) {
    counts.missed += Number(SKIPPED);
    counts.lost += Number(LOST);
  }
  return counts;
}

export class Recordings extends Catalogue<RecordingEntry> {
  constructor(store: Store) {
    super(store, { folder: 'recordings', ending: '', noun: 'recording' }, models.recordingEntry);
  }

  async writePiece(id: string, piece: number, file: Uint8Array[]): Promise<void> {
    // The folder would be made anew without a word.
    if (piece > 0 && !this.store.has(this.nameOf(id))) throw new Error(DELETED);
    await this.store.writeUnchecked(this.pieceName(id, piece), file);
  }

  /** If some of its pieces are gone, what is left of it. */
  async remains(entry: RecordingEntry, pieces: number): Promise<RecordingEntry | undefined> {
    const paths = await this.piecesOf(entry.id);
    return paths.length < pieces ? { ...entry, ...(await countsIn(paths)), ending: DELETED } : undefined;
  }

  async open(id: string): Promise<Recording> {
    await this.get(id);
    const paths = await this.piecesOf(id);
    if (paths.length === 0) throw new InputError(`recording ${id} holds no frames`);
    return Recording.open(paths).catch((error: Error) =>
      Promise.reject(new InputError(`${error.message}; move that piece away to get the rest`)),
    );
  }

  /** For one that is not under way. If it never ended, its pieces tell what it holds. */
  async recounted(entry: RecordingEntry): Promise<RecordingEntry> {
    // Its first piece spares the reading of its folder.
    if (entry.ending !== null && this.store.has(this.pieceName(entry.id, 0))) return entry;
    if (entry.ending !== null) return (await this.remains(entry, Math.min(1, entry.frames))) ?? entry;
    const counts = { ending: 'it was cut short', ...(await countsIn(await this.piecesOf(entry.id))) };
    const stored = this.update(entry.id, ({ ending }) => (ending === null ? counts : {}));
    return stored.catch(() => ({ ...entry, ...counts }));
  }

  /** Why no more may be recorded, if so. Half of the reserve is for trips, and the rest for policies and calibrations. */
  async lackOfRoom(reserveMiB: number, origin: RecordingEntry['origin']): Promise<string | undefined> {
    const freeMiB = Math.floor(await this.store.freeMiB());
    return freeMiB < (origin === 'trip' ? reserveMiB / 2 : reserveMiB)
      ? `the disk has ${freeMiB} MiB free, under store.reserveMiB (${reserveMiB})`
      : undefined;
  }

  private pieceName(id: string, piece: number): string {
    return `${this.nameOf(id)}/${String(piece).padStart(6, '0')}.fits`;
  }

  private async piecesOf(id: string): Promise<string[]> {
    const names = (await this.store.list(this.nameOf(id))).filter((name) => /^\d+\.fits$/.test(name));
    return names
      .sort((a, b) => parseInt(a) - parseInt(b))
      .map((name) => this.store.pathOf(`${this.nameOf(id)}/${name}`));
  }
}
