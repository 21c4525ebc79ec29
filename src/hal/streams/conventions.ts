// How a bench's streams lay out frames and commands. The driver goes one way through this, and the emulator the other.
import { sizeOf } from '../../compute/index.js';
import type { BenchDescription, Source } from '../bench.js';
import type { HardwareSettings } from '../settings.js';
import { Stream, streamPath } from './stream.js';

/** The source stream holds an index into this list, and then a magnitude. */
export const SOURCES: Source[] = ['dark', 'internal', 'sky'];

export const ROLES = ['frameStream', 'commandStream', 'sourceStream', 'strehlStream'] as const;
export type Role = (typeof ROLES)[number];

export class Conventions {
  /** For each value of a stream, where it lies in our frame, and in our grid. */
  readonly pixels: number[];
  readonly cells: number[];
  readonly shapes: Record<Role, number[]>;

  constructor(
    readonly settings: HardwareSettings,
    { camera, mirror }: BenchDescription,
  ) {
    const [height, width] = camera.shape;
    const { actuatorMap, actuatorsAcross } = mirror.geometry;
    const isGrid = settings.commandLayout === 'grid';
    this.pixels = Array.from({ length: height * width }, (_, index) =>
      settings.transpose ? (index % height) * width + Math.floor(index / height) : index,
    );
    this.cells = isGrid ? [...actuatorMap.keys()] : mirror.actuators;
    this.shapes = {
      frameStream: settings.transpose ? [width, height] : [height, width],
      commandStream: isGrid ? [actuatorsAcross, actuatorsAcross] : [this.cells.length],
      sourceStream: [2],
      strehlStream: [1],
    };
  }

  pathOf(role: Role): string {
    return streamPath(this.settings.directory, this.settings[role]);
  }

  /** Refuses one that does not fit. */
  open(role: Role, purpose: 'inspect' | 'use' = 'use'): Stream {
    const stream = new Stream(this.pathOf(role), purpose);
    const problem = this.misfit(role, stream);
    if (!problem) return stream;
    stream.close();
    throw stream.failure(problem);
  }

  private misfit(role: Role, { header: { shape, type, slices, location }, length }: Stream): string | undefined {
    if (location >= 0)
      return `is in the memory of GPU ${location}; have its writer put it in host memory, or relay it to a stream that is`;
    const wanted = this.shapes[role];
    if (length !== sizeOf(wanted) || (shape.length > 1 && wanted.length > 1 && shape.join() !== wanted.join())) {
      const remedy = {
        frameStream: 'hardware.frameShape and hardware.transpose',
        commandStream: 'mirror.actuatorFile and hardware.commandLayout',
      }[role as string];
      return `holds ${shape.join(' × ')} values, where this bench needs ${wanted.join(' × ')}; check ${remedy ?? `hardware.${role}`}`;
    }
    const isWritten = role === 'commandStream' || role === 'sourceStream';
    const isWritable = (type === Float32Array || type === Float64Array) && slices === 1;
    return isWritten && !isWritable ? 'must be one frame of float32 or float64 to be written' : undefined;
  }
}
