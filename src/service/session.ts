// What the operator has chosen, stored so that the next server on this bench starts where this one stopped.
// Whatever differs from its file is written again every second, until the disk has taken it.
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Config } from '../config/index.js';
import { digest } from '../formats/index.js';
import type { PolicyEntry } from '../protocol/index.js';
import {
  benchIdentity,
  type Identity,
  mapsDigest,
  type MirrorFile,
  mirrorFileName,
  mirrorIdOf,
  readMirror,
  readSessions,
  SESSION_VERSION,
  type SessionFile,
  settingsOfBootstrap,
  type Store,
  type StoredSession,
} from '../store/index.js';
import type { System } from '../system/index.js';
import type { EventLog } from './events.js';

const SAVE_EVERY_MS = 1000;
// An empty file, which even a full disk takes.
const UNSAVED = 'unsaved';

/** An operator's choice that overrides a setting. */
interface Choice {
  get(): string | boolean;
  set(value: string | boolean): void;
}

const benchOf = (config: Config): Identity => benchIdentity(config, mapsDigest(config, ['sensor']));

const sameEntries = (a: unknown, b: unknown): number =>
  Object.entries(Object(a)).filter(([key, value]) => isDeepStrictEqual(value, Reflect.get(Object(b), key))).length;

export class Session {
  /** The stored policy that is live, or that the live one has been trained from. */
  policy: PolicyEntry | undefined;
  /** What was live before the last activation. */
  previous: string | undefined;
  isPinned = false;
  /** The last that was chosen, even if this server could not use it. */
  flat: MirrorFile['flat'] = null;
  readonly mirror: string;
  bench: Identity;
  private settings: object;
  private name: string;
  private readonly choices = new Map<string, Choice & { instead: string | boolean }>();
  private recalledFlats: MirrorFile['otherFlats'] = [];
  private recalledChoices: MirrorFile['choices'] = {};
  /** By file, what need not be written. */
  private readonly written = new Map<string, string>();
  private readonly inTurn = pLimit(1);
  private timer: NodeJS.Timeout | undefined;
  private isFailing = false;

  constructor(
    private readonly system: Pick<System, 'config' | 'calibration' | 'loop'>,
    private readonly store: Store,
    private readonly events: EventLog,
  ) {
    this.settings = settingsOfBootstrap(system.config);
    [this.mirror, this.bench] = [mirrorIdOf(system.config), benchOf(system.config)];
    this.name = `sessions/${digest(this.bench)}.json`;
  }

  /** What is measured on a simulated bench that has been changed belongs to that bench, and not to the one that started. */
  async followSimulator(): Promise<void> {
    const { config } = this.system;
    if (isDeepStrictEqual(benchOf(config), this.bench)) return;
    [this.bench, this.settings] = [benchOf(config), settingsOfBootstrap(config)];
    this.name = `sessions/${digest(this.bench)}.json`;
    this.name = this.ownAmong(await readSessions(this.store))?.name ?? this.name;
  }

  /** It lasts over a restart, unless that setting has been changed by then. */
  remember(setting: string, choice: Choice): void {
    this.choices.set(setting, { ...choice, instead: choice.get() });
  }

  /** The mirror's present flat is a choice, and no procedure's passing one. */
  keepFlat(): void {
    this.flat = { unitNm: this.system.config.mirror.unitNm, command: [...this.system.loop.flat] };
  }

  /** Until then nothing is stored. */
  get isResumed(): boolean {
    return this.timer !== undefined;
  }

  get ownPolicies(): string[] {
    return [this.policy?.id, this.previous].flatMap((id) => id ?? []);
  }

  /** Also by the sessions of other benches. */
  async policiesInUse(): Promise<string[]> {
    const others = (await readSessions(this.store)).filter(({ name }) => name !== this.name);
    return [...this.ownPolicies, ...others.flatMap(({ policy, previous }) => [policy ?? [], previous ?? []].flat())];
  }

  /** This bench's session, and all of them, newest first. */
  async recall(): Promise<{ own: StoredSession | undefined; all: StoredSession[] }> {
    const all = await readSessions(this.store);
    const own = this.ownAmong(all);
    this.name = own?.name ?? this.name;
    const { flat = null, otherFlats = [], choices = {} } = (await readMirror(this.store, this.mirror)) ?? {};
    this.recalledFlats = flat ? [flat, ...otherFlats] : otherFlats;
    this.flat = this.recalledFlats.find(({ unitNm }) => unitNm === this.system.config.mirror.unitNm) ?? flat;
    this.recalledChoices = choices;
    this.written.set(mirrorFileName(this.mirror), JSON.stringify({ flat, otherFlats, choices }));
    if (this.store.has(UNSAVED)) {
      this.events.alarm(
        'the last server could not store its last choices, so the flat, the calibration, the policy or the pin may be an older one; check them',
      );
      await this.store.remove(UNSAVED);
    }
    return { own, all };
  }

  /** Once the rest has been taken up. If any of it could not be, the file goes on naming it until another is chosen. */
  async resume(isWhole: boolean): Promise<void> {
    for (const [setting, { value, instead }] of Object.entries(this.recalledChoices)) {
      const choice = this.choices.get(setting);
      if (choice?.instead !== instead) continue;
      choice.set(value);
      this.events.log.info(`${setting} is ${choice.get()}, as the operator left it`);
    }
    if (!isWhole) this.written.set(this.name, JSON.stringify(this.ofBench()));
    this.timer = setInterval(() => void this.save(), SAVE_EVERY_MS).unref();
    await this.save();
  }

  /** A full disk does not undo a choice that is already live. */
  save(): Promise<void> {
    return this.inTurn(async () => {
      if (!this.timer) return;
      try {
        await this.write(mirrorFileName(this.mirror), this.ofMirror());
        await this.write(this.name, this.ofBench());
        if (this.isFailing) await this.store.remove(UNSAVED);
        this.isFailing = false;
      } catch (error) {
        if (this.isFailing) return;
        this.isFailing = true;
        this.events.alarm(`the operator's choices are not stored yet: ${(error as Error).message}`);
        await this.store.writeUnchecked(UNSAVED, []).catch(() => undefined);
      }
    });
  }

  /** For a change of several parts, of which no file may show half. */
  async changing(change: () => Promise<void>): Promise<void> {
    await this.inTurn(change);
    await this.save();
  }

  async close(): Promise<void> {
    await this.save();
    if (this.isFailing) this.events.log.error("stopping without the operator's last choices stored");
    clearInterval(this.timer);
    this.timer = undefined;
  }

  /** Of the several that an older release may have left for one bench, the one whose other settings are nearest. */
  private ownAmong(all: StoredSession[]): StoredSession | undefined {
    const own = all.filter(({ bench }) => isDeepStrictEqual(bench, this.bench));
    const nearness = ({ settings }: StoredSession): number =>
      Object.entries(this.settings).reduce(
        (count, [key, now]) => count + Number(settings[key] === now) + sameEntries(settings[key], now),
        0,
      );
    return own.find(({ saved }) => saved) ?? own.sort((a, b) => nearness(b) - nearness(a)).at(0);
  }

  private ofMirror(): MirrorFile {
    const made = [...this.choices].filter(([, choice]) => choice.get() !== choice.instead);
    const choices = made.map(([setting, choice]) => [setting, { value: choice.get(), instead: choice.instead }]);
    const otherFlats = this.recalledFlats.filter(({ unitNm }) => unitNm !== this.flat?.unitNm);
    return { flat: this.flat, otherFlats, choices: Object.fromEntries(choices) as MirrorFile['choices'] };
  }

  private ofBench(): SessionFile {
    return {
      settings: { ...this.settings },
      calibration: this.system.calibration?.id ?? null,
      policy: this.policy?.id ?? null,
      parent: this.policy?.parent ?? null,
      previous: this.previous ?? null,
      pinned: this.isPinned,
    };
  }

  private async write(name: string, content: object): Promise<void> {
    const text = JSON.stringify(content);
    if (this.written.get(name) === text) return;
    await this.store.writeJson(name, SESSION_VERSION, { ...content, saved: new Date().toISOString() });
    this.written.set(name, text);
  }
}
