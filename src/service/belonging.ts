// Whether a stored calibration is this mirror's, and whether a policy may go with a calibration.
import { z } from 'zod';
import type { Calibration } from '../calibration/index.js';
import { sketchMismatch, sketchOf } from '../controllers/index.js';
import { InputError } from '../errors.js';
import { type Policy, policyId, type Sketch, sketchSchema } from '../learning/index.js';
import { models } from '../protocol/index.js';
import { readSessions } from '../store/index.js';
import type { Context } from './context.js';

const VERSION = 1;

type Stores = Pick<Context, 'store' | 'calibrations'>;

const sketchName = (calibration: string): string => `calibrations/${calibration}.sketch.json`;

/** An import is as its parent. Of one that does not say, the sessions that used it tell. */
export async function requireOwnMirror(
  { store, calibrations, session, system }: Stores & Pick<Context, 'session' | 'system'>,
  id: string,
): Promise<void> {
  if (system.config.hardware.backend !== 'module') return;
  const sessions = await readSessions(store);
  for (let entry = await calibrations.find(id); entry;) {
    const { id: ancestor, madeWith, parent } = entry;
    const users = sessions.filter(({ calibration }) => calibration === ancestor).map(({ mirror }) => mirror);
    const mirrors = madeWith?.mirror ? [madeWith.mirror] : users;
    if (mirrors.includes(session.mirror)) return;
    if (mirrors.length > 0) {
      throw new InputError(
        `calibration ${id} was measured on another bench, with another hardware.module or other hardware.options; calibrate anew, or import its parts one by one`,
      );
    }
    entry = parent ? await calibrations.find(parent).catch(() => undefined) : undefined;
  }
}

/** A policy from an older release or an ONNX export only names its calibration. */
async function trainedOn({ store, calibrations }: Stores, { description }: Policy): Promise<Sketch | undefined> {
  const { sketch, calibration: id } = description;
  if (sketch || !models.id.safeParse(id).success) return sketch;
  const kept = (): Promise<Sketch | undefined> =>
    store.readJson(sketchName(id), VERSION, z.object({ sketch: sketchSchema })).then((file) => file?.sketch);
  return calibrations.load(id).then(sketchOf, kept);
}

/** From now on the calibration `id` is known by this one, which is itself or the first that its policy was used with. */
export function keepSketch({ store }: Stores, id: string, calibration: Calibration): Promise<void> {
  return store.writeJson(sketchName(id), VERSION, { sketch: sketchOf(calibration) });
}

/** One whose calibration this store has never had belongs to the one that it first goes live with. */
export async function bindIfUnknown(stores: Stores, policy: Policy, calibration: Calibration): Promise<void> {
  const id = models.id.safeParse(policy.description.calibration).data;
  if (id && !(await trainedOn(stores, policy))) await keepSketch(stores, id, calibration);
}

/** Why this policy must not go with this calibration, if it must not. */
export async function disagreement(
  stores: Stores,
  policy: Policy,
  calibration: Calibration,
): Promise<string | undefined> {
  const sketch = await trainedOn(stores, policy);
  const mismatch = sketch && sketchMismatch(sketch, sketchOf(calibration));
  return (
    mismatch &&
    `policy ${policyId(policy)} was trained on calibration ${policy.description.calibration}, and calibration ${calibration.id} ${mismatch}; call bootstrap.run, or apply that calibration`
  );
}
