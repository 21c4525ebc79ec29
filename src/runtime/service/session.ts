// What the operator has chosen, stored so that a server with the same settings starts where the last one stopped.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { models, type PolicyEntry } from '../../protocol/index.js';
import { type Config, configSchema } from '../config-schema.js';
import { digest } from '../digest.js';
import { bootstrapRecipe, calibrationRecipe, METHOD_VERSION } from '../recipes.js';
import type { Rig } from '../rig.js';
import type { Store } from '../store/store.js';
import type { Bulletin } from './bulletin.js';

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

const nameOf = (config: Config): string => `sessions/${digest(bootstrapRecipe(config))}.json`;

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
    private readonly rig: Rig,
    private readonly store: Store,
    private readonly bulletin: Bulletin,
  ) {
    this.settings = rig.config;
    this.name = nameOf(rig.config);
  }

  /** What is measured on a simulated bench that has been changed belongs to that bench, and not to the one that started. */
  followSimulator(): void {
    const changed = { ...this.settings, simulator: this.rig.config.simulator };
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
    const wanted = Object.entries(bootstrapRecipe(this.settings));
    const nearness = ({ settings }: StoredSession): number =>
      wanted.reduce((count, [section, now]) => count + sameEntries(settings[section], now), 0);
    const earlier = all.filter(
      ({ settings, method }) => method < METHOD_VERSION && this.hasSettings(settings, calibrationRecipe),
    );
    const own =
      all.find(({ settings }) => this.hasSettings(settings, bootstrapRecipe)) ??
      earlier.sort((a, b) => nearness(b) - nearness(a)).at(0);
    this.name = own?.name ?? this.name;
    return own;
  }

  /** A full disk does not undo a choice that is already live. */
  async save(): Promise<void> {
    await this.store
      .writeJson(this.name, VERSION, {
        settings: bootstrapRecipe(this.settings),
        method: METHOD_VERSION,
        calibration: this.rig.calibration?.id ?? null,
        policy: this.policy?.id ?? null,
        previous: this.previous ?? null,
        pinned: this.isPinned,
      })
      .catch((error: Error) => this.bulletin.alarm(`the next start will not go on from here: ${error.message}`));
  }

  private async stored(): Promise<StoredSession[]> {
    const names = (await this.store.list('sessions'))
      .filter((file) => /^\w+\.json$/.test(file))
      .map((file) => `sessions/${file}`);
    const read = async (name: string): Promise<StoredSession[]> => {
      const session = await this.store
        .readJson(name, VERSION, storedSession)
        .catch((error: Error) => this.bulletin.alarm(error.message));
      return session ? [{ ...session, name }] : [];
    };
    return (await Promise.all(names.map(read))).flat();
  }

  /** Not by digest: a setting that an older release did not have is taken to have been at its default. */
  private hasSettings({ maps = '', ...settings }: StoredSession['settings'], recipe: typeof bootstrapRecipe): boolean {
    const { data: stored } = configSchema.safeParse(settings);
    return stored !== undefined && isDeepStrictEqual(recipe(stored, maps), recipe(this.settings));
  }
}
