// Runs a simulator against the link, on the simulator's own thread, on either clock.
import { setImmediate as yieldToEvents, setTimeout as sleep } from 'node:timers/promises';
import { block, nowUs, Ring } from '../hal/index.js';
import { DelayLine } from './delay-line.js';
import { answeredFrame, type SimulatorLink } from './link.js';
import type { StreamRelay } from './relay.js';
import type { Conditions, Simulator } from './simulator.js';

// While blocked the thread hears no messages, so it looks up this often.
const WAIT_MS = 1;
// A frame later than this share of a period moves the schedule, so that the next never follows in a burst.
const SCHEDULE_TOLERANCE = 0.2;

export class SimulatorClock {
  private readonly frames;
  private readonly commands;
  private readonly science;
  private readonly images;

  private readonly staged: { frame: number; changes: Partial<Conditions> }[] = [];
  private readonly delay: DelayLine;
  private dueUs = 0;
  private stopped = false;

  constructor(
    private readonly simulator: Simulator,
    private readonly link: SimulatorLink,
    private readonly onSlack: () => unknown,
    private readonly relay?: StreamRelay,
  ) {
    this.frames = new Ring(link.frames);
    this.commands = new Ring(link.commands);
    this.science = new Ring(link.science);
    this.images = new Ring(link.images);
    this.delay = new DelayLine(this.commands);
  }

  /** Returns the first frame that will show the change. In lockstep that does not depend on how threads were scheduled. */
  stage(changes: Partial<Conditions>): number {
    const { clock, delayFrames } = this.link.description;
    const next = clock === 'lockstep' ? answeredFrame(this.commands) + delayFrames + 1 : this.frames.count + 1;
    const frame = this.simulator.conditions.fault === 'camera-stops' ? this.frames.count : next;
    this.staged.push({ frame, changes });
    return frame;
  }

  stop(): void {
    this.stopped = true;
  }

  async run(): Promise<void> {
    const { clock, delayFrames } = this.link.description;
    while (!this.stopped) {
      const number = this.frames.count;
      if (clock === 'lockstep' && !this.isAnswered(number - delayFrames)) {
        await yieldToEvents();
        continue;
      }
      while (this.staged.length > 0 && this.staged[0].frame <= number)
        await this.simulator.change(this.staged.shift()!.changes);
      const { fault, extraDelayFrames } = this.simulator.conditions;
      if (fault === 'camera-stops') {
        await sleep(WAIT_MS);
        continue;
      }
      if (fault !== 'mirror-stuck') this.delay.moveTo(number - delayFrames - extraDelayFrames);
      const { pixels, strehl, images } = await this.simulator.expose(this.delay.shape);
      await this.relay?.prepare(pixels);
      if (clock === 'realtime') this.sleepUntilDue();
      const changes = this.relay?.exchange(number, strehl);
      if (changes) this.stage(changes);
      if (images) this.images.write({ frame: number, images });
      this.science.write({ strehl });
      this.frames.write({ number, publishedUs: nowUs(), pixels });
    }
  }

  private isAnswered(frame: number): boolean {
    const written = this.commands.count;
    if (answeredFrame(this.commands) < frame) this.commands.waitFor(written, WAIT_MS);
    return answeredFrame(this.commands) >= frame;
  }

  private sleepUntilDue(): void {
    const periodUs = 1e6 / this.link.description.frameRateHz;
    this.onSlack();
    block((this.dueUs - nowUs()) / 1000);
    const now = nowUs();
    this.dueUs = (now - this.dueUs > SCHEDULE_TOLERANCE * periodUs ? now : this.dueUs) + periodUs;
  }
}
