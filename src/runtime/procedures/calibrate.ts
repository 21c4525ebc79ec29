// Measures the sensor through the HAL: a flat mirror, then a push and a pull of every mode.
import { Ring } from '../../hal/index.js';
import type { Calibration } from '../../rtc/index.js';
import { InputError } from '../errors.js';
import type { Rig } from '../rig.js';
import { type Operation, progressOf } from './operation.js';

const FRAMES_PER_SCRIPT = 400;
const FLAT_POKES = 16;

/** The mean frame of each shape. */
async function measure(rig: Rig, shapes: Float32Array[], advance: (shapes: number) => void): Promise<Float32Array[]> {
  const { framesPerPoke } = rig.config.calibration;
  // In lockstep a poke shows exactly one delay later. In real time it is held for one frame more, in case it was late.
  const { clock, delayFrames } = rig.bench;
  const [settling, lag] = clock === 'lockstep' ? [0, delayFrames] : [delayFrames + 1, 0];
  const framesEach = settling + framesPerPoke;
  const frames = new Ring(rig.telemetry.frames);
  const frame = frames.blank();
  const means: Float32Array[] = [];
  while (means.length < shapes.length) {
    const some = shapes.slice(means.length, means.length + Math.ceil(FRAMES_PER_SCRIPT / framesEach));
    const { first } = await rig.play({ name: 'pokes', shapes: some, framesEach }, { frames: some.length * framesEach });
    await rig.passFrames(lag);
    for (let poke = 0; poke < some.length; poke++) {
      const mean = frames.blank().pixels;
      for (let step = settling; step < framesEach; step++) {
        if (!frames.read(first + poke * framesEach + step + lag, frame))
          throw new Error('calibration frames were overwritten before they were read');
        frame.pixels.forEach((value, pixel) => (mean[pixel] += value / framesPerPoke));
      }
      means.push(mean);
    }
    advance(some.length);
  }
  return means;
}

export async function calibrate(rig: Rig, id: string, operation: Operation): Promise<Calibration> {
  const settings = rig.config.calibration;
  const { geometry, unitNm } = rig.bench.mirror;
  const advance = progressOf(operation, 'calibration', FLAT_POKES + 2 * settings.modes);
  const numerics = rig.startNumerics();
  try {
    const basis = await numerics.call.karhunenLoeveBasis(geometry, settings.modes).catch((error: unknown) => {
      throw error instanceof RangeError ? new InputError(error.message) : error;
    });
    if (rig.bench.camera.delivers === 'reconstructed') return { id, basis };

    const cells = geometry.actuatorMap.length;
    const amplitude = settings.pokeNm / unitNm;
    const poke = (mode: number, size: number): Float32Array =>
      basis.commands.subarray(mode * cells, (mode + 1) * cells).map((value) => size * value);
    // Each pull follows its push, so that slow drifts of the bench cancel.
    const pokes = Array.from({ length: 2 * basis.count }, (_, index) =>
      poke(index >> 1, index % 2 ? -amplitude : amplitude),
    );
    await rig.selectSource('internal', settings.magnitude);
    const flats = await measure(
      rig,
      Array.from({ length: FLAT_POKES }, () => new Float32Array(cells)),
      advance,
    );
    const poked = await measure(rig, pokes, advance);

    const flat = flats[0].map((_, pixel) => flats.reduce((sum, frame) => sum + frame[pixel], 0) / FLAT_POKES);
    const [pushes, pulls] = [0, 1].map((parity) => poked.filter((_, index) => index % 2 === parity));
    return { id, basis, sensor: await numerics.call.calibrateSensor({ flat, pushes, pulls, amplitude }, settings) };
  } finally {
    await numerics.stop();
  }
}
