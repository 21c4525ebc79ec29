// One folder of the store: things named by id, each described by a small JSON file beside it.
// The description is written last and removed first, so that whatever is listed is whole.
import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { z } from 'zod';
import { InputError } from '../errors.js';
import { readChecked } from './checksums.js';
import type { Store } from './store.js';

const VERSION = 1;
const OPEN_FILES = 16;

export const newId = (): string => randomBytes(6).toString('hex');

export const newestFirst = (a: { created: string }, b: { created: string }): number =>
  b.created.localeCompare(a.created);

export class Catalogue<Entry extends { id: string; created: string; label: string }> {
  private readonly inTurn = pLimit(1);
  /** What each description held when it was last listed. */
  private listed = new Map<string, { stamp: string | undefined; entry: Entry }>();

  /** `ending` follows the id in the name of the thing itself. */
  constructor(
    protected readonly store: Store,
    private readonly names: { folder: string; ending: string; noun: string },
    private readonly schema: z.ZodType<Entry>,
  ) {}

  nameOf(id: string): string {
    return `${this.names.folder}/${id}${this.names.ending}`;
  }

  async ids(): Promise<string[]> {
    return (await this.store.list(this.names.folder)).flatMap((name) => /^([0-9a-f]{12})\.json$/.exec(name)?.[1] ?? []);
  }

  /** Newest first. One damaged description does not hide the others. */
  async list(): Promise<Entry[]> {
    const found = await pLimit(OPEN_FILES).map(await this.ids(), async (id) => {
      const [stamp, known] = [this.store.stampOf(this.descriptionOf(id)), this.listed.get(id)];
      if (stamp && known?.stamp === stamp) return [[id, known] as const];
      const entry = await this.find(id).catch((error: Error) => this.store.onDamage(error.message));
      return entry ? [[id, { stamp, entry }] as const] : [];
    });
    this.listed = new Map(found.flat());
    return Array.from(this.listed.values(), ({ entry }) => entry).sort(newestFirst);
  }

  find(id: string): Promise<Entry | undefined> {
    return this.store.readJson(this.descriptionOf(id), VERSION, this.schema);
  }

  async get(id: string): Promise<Entry> {
    const entry = await this.find(id);
    if (!entry) throw new InputError(`there is no ${this.names.noun} ${id}; ${this.names.noun}.list gives the ids`);
    return entry;
  }

  async read<Content>(id: string, decode: (bytes: Uint8Array) => Content): Promise<Content> {
    await this.get(id);
    return readChecked(this.store.pathOf(this.nameOf(id)), decode);
  }

  async add(description: Omit<Entry, 'created'>, content?: Uint8Array): Promise<Entry> {
    const entry = this.schema.parse({ ...description, created: new Date().toISOString() });
    if (content) await this.store.write(this.nameOf(entry.id), content);
    await this.store.writeJson(this.descriptionOf(entry.id), VERSION, entry);
    return entry;
  }

  update(id: string, change: (entry: Entry) => Partial<Entry>): Promise<Entry> {
    return this.inTurn(async () => {
      const old = await this.get(id);
      const entry = { ...old, ...change(old) };
      await this.store.writeJson(this.descriptionOf(id), VERSION, entry);
      return entry;
    });
  }

  remove(id: string): Promise<void> {
    return this.inTurn(async () => {
      await this.store.remove(this.descriptionOf(id));
      await this.store.remove(this.nameOf(id));
    });
  }

  private descriptionOf(id: string): string {
    return `${this.names.folder}/${id}.json`;
  }
}
