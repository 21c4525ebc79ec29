// What the operator has chosen, stored so that a server with the same settings starts where the last one stopped.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { models, type PolicyEntry } from '../../protocol/index.js';
import { withSettings } from '../config.js';
import type { Config } from '../config-schema.js';
import { bootstrapRecipe, digest } from '../preparation.js';
import type { Rig } from '../rig.js';
import type { Store } from '../store/store.js';
import type { Bulletin } from './bulletin.js';

const VERSION = 1;

const storedSession = z.object({
  settings: z.looseObject({}),
  calibration: models.id.nullable(),
  policy: models.id.nullable(),
  pinned: z.boolean(),
});

export class Session {
  /** The stored policy that is live, or that the live one has been trained from. */
  policy: PolicyEntry | undefined;
  /** What was live before the last activation. */
  previous: string | undefined;
  isPinned = false;
  private readonly startConfig: Config;
  private name: string;

  constructor(
    private readonly rig: Rig,
    private readonly store: Store,
    private readonly bulletin: Bulletin,
  ) {
    this.startConfig = rig.config;
    this.name = `sessions/${digest(bootstrapRecipe(rig.config))}.json`;
  }

  get policiesInUse(): string[] {
    return [this.policy?.id, this.previous].flatMap((id) => id ?? []);
  }

  async recall(): Promise<z.infer<typeof storedSession> | undefined> {
    for (const file of await this.store.list('sessions')) {
      const name = `sessions/${file}`;
      const stored = file.endsWith('.json') && (await this.store.readJson(name, VERSION, storedSession));
      if (!stored || !this.hasSettings(stored.settings)) continue;
      this.name = name;
      return stored;
    }
    return undefined;
  }

  /** A full disk does not undo a choice that is already live. */
  async save(): Promise<void> {
    await this.store
      .writeJson(this.name, VERSION, {
        settings: bootstrapRecipe(this.startConfig),
        calibration: this.rig.calibration?.id ?? null,
        policy: this.policy?.id ?? null,
        pinned: this.isPinned,
      })
      .catch((error: Error) => this.bulletin.alarm(`the next start will not go on from here: ${error.message}`));
  }

  /** Not by digest, so that a release with a new setting still finds its session. */
  private hasSettings(settings: object): boolean {
    try {
      return isDeepStrictEqual(
        bootstrapRecipe(withSettings(this.startConfig, settings)),
        bootstrapRecipe(this.startConfig),
      );
    } catch {
      return false;
    }
  }
}
