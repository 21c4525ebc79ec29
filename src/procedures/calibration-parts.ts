// The parts of a calibration that follow from others, whether those were measured or imported.
import { type Bundle, measuredGeometry, pixelVariance, withModes } from '../calibration/index.js';
import { mean, meanRow, rowsOf } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import type { CameraDescription } from '../hal/index.js';
import { LightMeter } from '../rtc/index.js';
import type { Needs, NumericsThread } from '../system/index.js';

export async function withActuators(
  bundle: Bundle,
  driven: Uint8Array,
  system: Needs<'bench'>,
  numerics: NumericsThread,
): Promise<Bundle> {
  if (driven.every((works, cell) => works === bundle.driven[cell])) return bundle;
  const imported = bundle.basisKind === 'imported' ? rowsOf(bundle.modes!.commands, driven.length) : undefined;
  const changed = { ...bundle, driven };
  const geometry = measuredGeometry(changed, system.bench);
  return withModes(changed, imported && (await numerics.call.basisFromCommands(geometry, imported)));
}

export async function withReconstructor(
  bundle: Bundle,
  { config, bench }: Needs<'config' | 'bench'>,
  numerics: NumericsThread,
): Promise<Bundle> {
  const { cutOff, maxCondition } = config.calibration;
  const { count } = bundle.modes!;
  if (cutOff > count)
    throw new ValidationError(`calibration.cutOff is ${cutOff}, but only ${count} modes were measured`);
  const controlledModes = cutOff || count;
  if (bench.camera.delivers === 'reconstructed') return { ...bundle, controlledModes };
  if (!bundle.interaction)
    throw new ValidationError('there is no interaction matrix to invert; run the step "matrix" too');
  const rows = rowsOf(bundle.interaction, bundle.interaction.length / count).slice(0, controlledModes);
  return { ...bundle, controlledModes, ...(await numerics.call.invertInteraction(rows, maxCondition)) };
}

/** The rms of the light in the pupil images, or 0 while those are not known. */
export function darkNoiseOf(frames: Float32Array[], camera: CameraDescription): number {
  const meter = new LightMeter(camera, meanRow(frames));
  return Math.sqrt(mean(frames.map((frame) => meter.light(frame) ** 2))) || 0;
}

/** One frame does not show the noise. */
export function darkOf(frames: Float32Array[], camera: CameraDescription): Partial<Bundle> {
  const dark = meanRow(frames);
  if (frames.length === 1) return { dark };
  return { dark, darkNoise: darkNoiseOf(frames, camera), readNoise: Math.sqrt(pixelVariance(frames) / dark.length) };
}
