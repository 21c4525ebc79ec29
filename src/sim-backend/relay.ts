// Serves the simulator as ImageStreamIO streams, on the simulator's own thread: the other end of the streams driver.
import { rmSync } from 'node:fs';
import type { Executable } from '../compute/index.js';
import { type Conventions, createStream, Ring, type Role, ROLES, SOURCES, type Stream } from '../hal/index.js';
import type { SimulatorLink } from './link.js';
import type { Conditions } from './simulator.js';

export class StreamRelay {
  private readonly streams: Partial<Record<Role, Stream>> = {};
  private readonly commands;
  private readonly frame: Float32Array;
  private readonly values: Float32Array;
  private readonly command: Float32Array;
  private readonly light = new Float32Array(2);

  /** With a `reconstructor` it delivers observations, as a bench's own controller would. */
  constructor(
    private readonly conventions: Conventions,
    link: SimulatorLink,
    private readonly reconstructor?: Executable<'pixels', 'observation'>,
  ) {
    // The frames last, so that a client who sees them finds the rest.
    for (const role of ROLES.toReversed()) {
      if (!conventions.settings[role]) continue;
      this.streams[role] = createStream(conventions.pathOf(role), conventions.shapes[role]);
      this.streams[role].last.count = 0;
    }
    this.commands = new Ring(link.commands);
    this.command = this.commands.blank().command;
    this.frame = new Float32Array(conventions.pixels.length);
    this.values = new Float32Array(conventions.cells.length);
  }

  async prepare(pixels: Float32Array): Promise<void> {
    const { frame, conventions } = this;
    const delivered = this.reconstructor ? (await this.reconstructor.run({ pixels })).observation : pixels;
    for (let index = 0; index < frame.length; index++)
      frame[index] = delivered[conventions.pixels[index]] / conventions.settings.frameScale;
  }

  /** Publishes frame `number`. A command that has come by now answers the frame before it. */
  exchange(number: number, strehl: number): Partial<Conditions> | undefined {
    const { streams, command, values, light } = this;
    if (readNew(streams.commandStream, values)) {
      this.conventions.cells.forEach((cell, index) => (command[cell] = values[index]));
      this.commands.write({ frame: number - 1, command });
    }
    streams.frameStream!.write(this.frame);
    streams.strehlStream?.write(Float32Array.of(strehl));
    return readNew(streams.sourceStream, light)
      ? { source: SOURCES[light[0]] ?? 'dark', internalMagnitude: light[1] }
      : undefined;
  }

  close(): void {
    for (const stream of Object.values(this.streams)) {
      // A bench that has started meanwhile may have put its own there.
      if (stream.isCurrent) rmSync(stream.path, { force: true });
      stream.close();
    }
  }
}

const readNew = (stream: Stream | undefined, into: Float32Array): boolean =>
  stream !== undefined && stream.count() !== stream.last.count && stream.read(into);
