// The rings between the simulator's thread and the rest, and the HAL as seen through them.
import {
  type Bench,
  type BenchDescription,
  Ring,
  RingReader,
  type ScienceCamera,
  type SharedRing,
} from '../hal/index.js';

// Both outlast the longest delay.
const FRAME_SLOTS = 32;
const COMMAND_SLOTS = 128;
export const SCIENCE_SLOTS = 65_536;

/** In `frames` and `science`, an entry's index is its frame number. */
export interface SimulatorLink {
  description: BenchDescription;
  frames: SharedRing<'number' | 'publishedUs', 'pixels'>;
  commands: SharedRing<'frame', 'command'>;
  science: SharedRing<'strehl', never>;
}

export function createLink(description: BenchDescription): SimulatorLink {
  const [height, width] = description.camera.shape;
  const cells = description.mirror.geometry.actuatorMap.length;
  return {
    description,
    frames: Ring.create({
      capacity: FRAME_SLOTS,
      scalars: ['number', 'publishedUs'],
      vectors: { pixels: height * width },
    }).shared,
    commands: Ring.create({ capacity: COMMAND_SLOTS, scalars: ['frame'], vectors: { command: cells } }).shared,
    science: Ring.create({ capacity: SCIENCE_SLOTS, scalars: ['strehl'], vectors: {} }).shared,
  };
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
  return {
    description: link.description,
    mirror: { write: (command, frame) => commands.write({ frame, command }) },
    camera: {
      next(timeoutMs) {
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
  return {
    strehl(first, last) {
      const [from, to] = [Math.max(first, science.oldest), Math.min(last, science.count - 1)];
      let sum = 0;
      for (let frame = from; frame <= to; frame++) sum += science.scalar(frame, 'strehl');
      return to >= from ? sum / (to - from + 1) : undefined;
    },
  };
}
