// Makes a calibration from a user's file and one that is there already.
import { blankBundle, type Bundle, decodeBundle, withFlat } from '../calibration/index.js';
import { requireWithinStroke } from '../hal/index.js';
import { requireAgreement, withPart } from '../procedures/index.js';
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
  if (part === 'bundle') {
    const bundle = decodeBundle(file, system.describedBench);
    requireWithinStroke(bundle.flat, system.bench.mirror);
    requireAgreement(bundle, bundle.interaction);
    return calibrations.save(bundle, { ...about, parent: null });
  }
  const { parent, base } = await baseOf(context, from);
  const numerics = system.workers.startNumerics();
  try {
    return await calibrations.save(await withPart(base, part, file, system, numerics), { ...about, parent });
  } finally {
    void numerics.stop();
  }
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
