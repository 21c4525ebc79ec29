// The shape that the mirror has during an exposure, from the commands that it has been sent.
import type { Ring } from '../hal/index.js';

export class DelayLine {
  readonly shape: Float32Array;
  /** The last command to have taken its full effect. Without a new one, the mirror keeps it. */
  private readonly settled: Float32Array;
  private next = 0;

  constructor(private readonly commands: Ring<'frame', 'command'>) {
    this.shape = commands.blank().command;
    this.settled = this.shape.slice();
  }

  /** The answers to frames up to `frame` have arrived. Between two frames, the shape is a blend of their answers. */
  moveTo(frame: number): void {
    const { commands, shape, settled } = this;
    let index = Math.max(this.next, commands.oldest);
    const isDue = (latest: number): boolean => index < commands.count && commands.scalar(index, 'frame') <= latest;
    for (; isDue(frame); index++) settled.set(commands.vector(index, 'command'));
    this.next = index;
    shape.set(settled);
    const share = frame - Math.floor(frame);
    if (!isDue(Math.ceil(frame))) return;
    const coming = commands.vector(index, 'command');
    for (let cell = 0; cell < shape.length; cell++) shape[cell] += share * (coming[cell] - shape[cell]);
  }
}
