// The rings between the simulator's thread and the rest, and the HAL as seen through them.
import {
  type Bench,
  type BenchDescription,
  block,
  createStrehlRing,
  meanStrehl,
  Ring,
  RingReader,
  type ScienceCamera,
  type SharedRing,
} from '../hal/index.js';
import { SAMPLES_PER_LAMBDA_OVER_D, scienceImagePixels } from './science.js';
import { DRIVER_FAULTS } from './settings.js';

// Both outlast the longest delay.
const FRAME_SLOTS = 32;
const COMMAND_SLOTS = 128;

const IMAGE_SLOTS = 128;

/** In `frames` and `science`, an entry's index is its frame number. */
export interface SimulatorLink {
  description: BenchDescription;
  frames: SharedRing<'number' | 'publishedUs', 'pixels'>;
  commands: SharedRing<'frame', 'command'>;
  science: SharedRing<'strehl', never>;
  images: SharedRing<'frame', 'images'>;
  /** An index of `DRIVER_FAULTS`, or -1. */
  driverFault: Int32Array;
}

/** The ideal sensor knows the true residual, so it can also show what a perfect correction would leave. */
export function scienceImageNames({ camera }: BenchDescription): string[] {
  return ['psf', 'coronagraph', ...(camera.delivers === 'reconstructed' ? ['fittingPsf', 'fittingCoronagraph'] : [])];
}

export function createLink(description: BenchDescription): SimulatorLink {
  const [height, width] = description.camera.shape;
  const cells = description.mirror.geometry.actuatorMap.length;
  const images =
    scienceImageNames(description).length * scienceImagePixels(description.mirror.geometry.actuatorsAcross) ** 2;
  return {
    description,
    frames: Ring.create({
      capacity: FRAME_SLOTS,
      scalars: ['number', 'publishedUs'],
      vectors: { pixels: height * width },
    }).shared,
    commands: Ring.create({ capacity: COMMAND_SLOTS, scalars: ['frame'], vectors: { command: cells } }).shared,
    science: createStrehlRing().shared,
    images: Ring.create({ capacity: IMAGE_SLOTS, scalars: ['frame'], vectors: { images } }).shared,
    driverFault: new Int32Array(new SharedArrayBuffer(4)).fill(-1),
  };
}

export function setDriverFault(link: SimulatorLink, fault: string): void {
  Atomics.store(link.driverFault, 0, (DRIVER_FAULTS as readonly string[]).indexOf(fault));
}

/** The newest frame that has been answered, or -1. */
export function answeredFrame(commands: Ring<'frame', 'command'>): number {
  return commands.count === 0 ? -1 : commands.scalar(commands.count - 1, 'frame');
}

export function connectToSimulator(link: SimulatorLink): Bench {
  const frames = new Ring(link.frames);
  const commands = new Ring(link.commands);
  const reader = new RingReader(frames, answeredFrame(commands) + 1);
  const lockstep = link.description.clock === 'lockstep';
  const has = (fault: (typeof DRIVER_FAULTS)[number]): boolean =>
    Atomics.load(link.driverFault, 0) === DRIVER_FAULTS.indexOf(fault);
  return {
    description: link.description,
    mirror: {
      write(command, frame) {
        if (has('mirror-refuses')) throw new Error('the mirror refuses its commands');
        if (!has('mirror-hangs')) return commands.write({ frame, command });
        // The ring has one writer at a time, so this command cannot land late.
        while (has('mirror-hangs')) block(1);
        throw new Error('the mirror did not answer');
      },
    },
    camera: {
      next(timeoutMs) {
        while (has('camera-hangs')) block(1);
        if (!frames.waitFor(reader.position, timeoutMs)) return undefined;
        return lockstep ? reader.next() : reader.newest();
      },
      // Exposure n + delay starts as soon as the frame before it has been published.
      isOverdue: (frame) => !lockstep && frames.count >= frame.number + link.description.delayFrames,
    },
  };
}

export function simulatedScienceCamera(link: SimulatorLink): ScienceCamera {
  const science = new Ring(link.science);
  const images = new Ring(link.images);
  const side = scienceImagePixels(link.description.mirror.geometry.actuatorsAcross);
  return {
    longExposure(first, last) {
      const sum = images.blank().images;
      let count = 0;
      // In place, and the ring is long enough that none of these is overwritten meanwhile.
      for (let index = images.oldest; index < images.count; index++) {
        const [frame, entry] = [images.scalar(index, 'frame'), images.vector(index, 'images')];
        if (frame < first || frame > last) continue;
        for (let pixel = 0; pixel < sum.length; pixel++) sum[pixel] += entry[pixel];
        count++;
      }
      const mean = (kind: number): Float32Array =>
        sum.subarray(kind * side ** 2, (kind + 1) * side ** 2).map((value) => value / count);
      const named =
        count === 0 ? [] : scienceImageNames(link.description).map((name, kind) => [name, mean(kind)] as const);
      return { side, samplesPerLambdaOverD: SAMPLES_PER_LAMBDA_OVER_D, images: Object.fromEntries(named) };
    },
    strehl: (first, last) => meanStrehl(science, first, last),
  };
}
