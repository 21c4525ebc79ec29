// Makes a calibration from a user's file and one that is there already.
import { blankBundle, type Bundle, decodeBundle, withFlat } from '../calibration/index.js';
import { InputError } from '../errors.js';
import { gunzipped } from '../formats/index.js';
import { withPart, withWholeBundle } from '../procedures/index.js';
import type { CalibrationEntry, UploadOptions } from '../protocol/index.js';
import { newId } from '../store/index.js';
import type { Context } from './context.js';

type Sources = Pick<Context, 'system' | 'loop' | 'calibrations'>;

/** Stores a new calibration, and does not apply it. */
export async function importCalibration(
  context: Sources,
  file: Uint8Array,
  { part, from, label }: UploadOptions<'calibrations'>,
): Promise<CalibrationEntry> {
  const { system, calibrations } = context;
  const about = { id: newId(), label, made: [`import ${part}`], madeWith: null };
  const { parent, base } = await baseOf(context, part === 'bundle' ? 'current' : from);
  const measured = await lastMeasured(context, parent);
  using numerics = system.workers.startNumerics();
  const importing = { system, measured, numerics };
  if (part !== 'bundle')
    return await calibrations.save(await withPart(base, part, file, importing), { ...about, parent });
  const bundle = decodeBundle(gunzipped(file), system.describedBench);
  return await calibrations.save(await withWholeBundle(bundle, importing, base), { ...about, parent: null });
}

/** Among a calibration and those that it came from, so that no import in between takes the measurement away. */
async function lastMeasured({ calibrations }: Sources, id: string | null): Promise<Bundle | undefined> {
  try {
    for (let next = id; next;) {
      const { made, parent } = await calibrations.get(next);
      if (made.includes('matrix')) return await calibrations.bundle(next);
      next = parent;
    }
  } catch (error) {
    // One that was deleted or is damaged vouches for nothing.
    if (!(error instanceof InputError)) throw error;
  }
  return undefined;
}

/** A stored one brings its own flat. The others take the flat that the mirror has. */
export async function baseOf(
  { system, loop, calibrations }: Sources,
  from: string,
): Promise<{ parent: string | null; base: Bundle }> {
  if (from !== 'current' && from !== 'nothing') return { parent: from, base: await calibrations.bundle(from) };
  const current = from === 'current' ? system.calibration : undefined;
  return { parent: current?.id ?? null, base: withFlat(current?.bundle ?? blankBundle(system.bench), loop.flat) };
}
