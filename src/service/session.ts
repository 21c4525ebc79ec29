// What the operator has chosen, stored so that a server with the same settings starts where the last one stopped.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type Config, configSchema } from '../config/index.js';
import { digest } from '../formats/index.js';
import { models, type PolicyEntry } from '../protocol/index.js';
import { METHOD_VERSION, settingsOfBootstrap, settingsOfCalibration, type Store } from '../store/index.js';
import type { System } from '../system/index.js';
import type { EventLog } from './events.js';

const VERSION = 1;

const storedSession = z.object({
  settings: z.looseObject({ maps: z.string().optional() }),
  method: z.int().default(1),
  calibration: models.id.nullable(),
  policy: models.id.nullable(),
  previous: models.id.nullable(),
  pinned: z.boolean(),
});

type StoredSession = z.infer<typeof storedSession> & { name: string };

const nameOf = (config: Config): string => `sessions/${digest(settingsOfBootstrap(config))}.json`;

const sameEntries = (a: unknown, b: unknown): number =>
  Object.entries(Object(a)).filter(([key, value]) => isDeepStrictEqual(value, Reflect.get(Object(b), key))).length;

export class Session {
  /** The stored policy that is live, or that the live one has been trained from. */
  policy: PolicyEntry | undefined;
  /** What was live before the last activation. */
  previous: string | undefined;
  isPinned = false;
  private settings: Config;
  private name: string;

  constructor(
    private readonly system: Pick<System, 'config' | 'calibration'>,
    private readonly store: Store,
    private readonly events: EventLog,
  ) {
    this.settings = system.config;
    this.name = nameOf(system.config);
  }

  /** What is measured on a simulated bench that has been changed belongs to that bench, and not to the one that started. */
  followSimulator(): void {
    const changed = { ...this.settings, simulator: this.system.config.simulator };
    if (nameOf(changed) !== nameOf(this.settings)) [this.settings, this.name] = [changed, nameOf(changed)];
  }

  /** Also by the sessions of other settings. */
  async policiesInUse(): Promise<string[]> {
    const others = (await this.stored()).filter(({ name }) => name !== this.name);
    return [this.policy?.id, this.previous, ...others.flatMap(({ policy, previous }) => [policy, previous])].flatMap(
      (id) => id ?? [],
    );
  }

  async recall(): Promise<StoredSession | undefined> {
    const all = await this.stored();
    // An earlier method had other defaults for the training, so its session is known by the bench, and the nearest wins.
    const wanted = Object.entries(settingsOfBootstrap(this.settings));
    const nearness = ({ settings }: StoredSession): number =>
      wanted.reduce((count, [section, now]) => count + sameEntries(settings[section], now), 0);
    const earlier = all.filter(
      ({ settings, method }) => method < METHOD_VERSION && this.hasSettings(settings, settingsOfCalibration),
    );
    const own =
      all.find(({ settings }) => this.hasSettings(settings, settingsOfBootstrap)) ??
      earlier.sort((a, b) => nearness(b) - nearness(a)).at(0);
    this.name = own?.name ?? this.name;
    return own;
  }

  /** A full disk does not undo a choice that is already live. */
  async save(): Promise<void> {
    await this.store
      .writeJson(this.name, VERSION, {
        settings: settingsOfBootstrap(this.settings),
        method: METHOD_VERSION,
        calibration: this.system.calibration?.id ?? null,
        policy: this.policy?.id ?? null,
        previous: this.previous ?? null,
        pinned: this.isPinned,
      })
      .catch((error: Error) => this.events.alarm(`the next start will not go on from here: ${error.message}`));
  }

  private async stored(): Promise<StoredSession[]> {
    const names = (await this.store.list('sessions'))
      .filter((file) => /^\w+\.json$/.test(file))
      .map((file) => `sessions/${file}`);
    const read = async (name: string): Promise<StoredSession[]> => {
      const session = await this.store
        .readJson(name, VERSION, storedSession)
        .catch((error: Error) => this.events.alarm(error.message));
      return session ? [{ ...session, name }] : [];
    };
    return (await Promise.all(names.map(read))).flat();
  }

  /** Not by digest: a setting that an older release did not have is taken to have been at its default. */
  private hasSettings(
    { maps = '', ...settings }: StoredSession['settings'],
    subset: typeof settingsOfBootstrap,
  ): boolean {
    const { data: stored } = configSchema.safeParse(settings);
    return stored !== undefined && isDeepStrictEqual(subset(stored, maps), subset(this.settings));
  }
}
