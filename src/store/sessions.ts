// What was last in use: one file for each bench, and one for each mirror.
import { stat } from 'node:fs/promises';
import { z } from 'zod';
import { configSchema } from '../config/index.js';
import { models } from '../protocol/index.js';
import { benchIdentity, type Identity, mirrorIdOf } from './identity.js';
import type { Store } from './store.js';

export const SESSION_VERSION = 1;

const sessionFile = z.object({
  settings: z.looseObject({ maps: z.string().optional() }),
  calibration: models.id.nullable(),
  policy: models.id.nullable(),
  /** Of the policy, in case that never reaches the disk. */
  parent: models.id.nullable().default(null),
  previous: models.id.nullable(),
  pinned: z.boolean(),
  /** Releases that kept a session for each set of training settings did not write it. */
  saved: z.iso.datetime().optional(),
});

const choiceValue = z.union([z.string(), z.boolean()]);

const flat = z.object({ unitNm: z.number(), command: z.array(z.number()) });

const mirrorFile = z.object({
  flat: flat.nullable(),
  /** Those that it had with another `mirror.unitNm`. */
  otherFlats: z.array(flat).default([]),
  /** By the setting that each overrides, with the value that this had at start-up. */
  choices: z.record(z.string(), z.object({ value: choiceValue, instead: choiceValue })),
});

export type SessionFile = z.infer<typeof sessionFile>;
export type MirrorFile = z.infer<typeof mirrorFile>;
export type StoredSession = SessionFile & { name: string; savedMs: number; bench: Identity; mirror: string };

export const mirrorFileName = (id: string): string => `mirrors/${id}.json`;

export const readMirror = (store: Store, id: string): Promise<MirrorFile | undefined> =>
  store
    .readJson(mirrorFileName(id), SESSION_VERSION, mirrorFile)
    .catch((error: Error) => store.onDamage(error.message));

async function readSession(store: Store, name: string): Promise<StoredSession | undefined> {
  const session = await store.readJson(name, SESSION_VERSION, sessionFile);
  if (!session) return undefined;
  // Not by digest: a setting that an older release did not have is taken to have been at its default.
  const { maps = '', seed, bench, mirror, hardware, simulator } = session.settings;
  const { data: config } = configSchema.safeParse({ seed, bench, mirror, hardware, simulator });
  const savedMs = session.saved ? Date.parse(session.saved) : (await stat(store.pathOf(name))).mtimeMs;
  const identities = config ? { bench: benchIdentity(config, maps), mirror: mirrorIdOf(config) } : undefined;
  return { ...session, name, savedMs, bench: {}, mirror: '', ...identities };
}

/** Newest first. */
export async function readSessions(store: Store): Promise<StoredSession[]> {
  const passOver = (error: Error): undefined => store.onDamage(error.message);
  const files = ((await store.list('sessions').catch(passOver)) ?? []).filter((file) => /^\w+\.json$/.test(file));
  const sessions = await Promise.all(files.map((file) => readSession(store, `sessions/${file}`).catch(passOver)));
  return sessions.flatMap((session) => session ?? []).sort((a, b) => b.savedMs - a.savedMs);
}
