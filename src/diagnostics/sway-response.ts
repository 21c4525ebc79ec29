// The dither's gain is that of one frame, before the controller has answered. But the gain varies over the pupil and
// in time, and a loop that holds an offset pushes furthest where it is lowest: by up to a quarter in all. A slow sway
// along the offset, which the loop does answer, shows the gain that counts.
import { clamp, dot, mixRows, rowsOf } from '../compute/index.js';
import type { ModalBasis } from '../optics/index.js';
import { swayPhase, type Telemetry } from '../rtc/index.js';
import { pooledRatios } from './dither-response.js';

const MEMORY_FRAMES = 10_000;
const LEAST_FRAMES = 1000;
// A vibration at the sway's frequency spoils it, so it may only trim the dither's gain.
const TRIMS = [0.7, 1.1] as const;

/** A sinusoid's amplitude in each element. */
type Phasor = [cosine: Float32Array, sine: Float32Array];

/** Reads the loop's records, on any thread. */
export class SwayResponse {
  private readonly analysers: Float32Array[];
  /** On the actuator grid. */
  private moved: Phasor;
  /** By mode, over the dither's gain at the time. */
  private read: Phasor;
  private frames = 0;
  private controller = NaN;
  private position: number;

  /** `offset` is by mode. */
  constructor(
    private readonly telemetry: Telemetry,
    { analysers, actuatorsAcross }: ModalBasis,
    private readonly offset: Float32Array,
  ) {
    this.analysers = rowsOf(analysers, actuatorsAcross ** 2);
    const zeros = (length: number): Phasor => [new Float32Array(length), new Float32Array(length)];
    [this.moved, this.read] = [zeros(actuatorsAcross ** 2), zeros(offset.length)];
    this.position = telemetry.records.count;
  }

  /** Takes in the frames since the last call, which had the dither's `gains`, and gives those that hold the offset. */
  trim(gains: Float32Array): Float32Array {
    this.catchUp(gains);
    if (this.frames < LEAST_FRAMES) return gains;
    const [moved, read] = [this.moved.map((part) => this.analysers.map((row) => dot(row, part))), this.read];
    const weighted = (term: (mode: number) => number): Float32Array =>
      this.offset.map((value, mode) => value ** 2 * term(mode));
    const powers = weighted((mode) => moved[0][mode] ** 2 + moved[1][mode] ** 2);
    // Both parts, so that the delay between the two does not matter.
    const [along, across] = [
      weighted((mode) => read[0][mode] * moved[0][mode] + read[1][mode] * moved[1][mode]),
      weighted((mode) => read[0][mode] * moved[1][mode] - read[1][mode] * moved[0][mode]),
    ].map((answers) => pooledRatios(answers, powers));
    return gains.map((gain, mode) => gain * clamp(Math.hypot(along[mode], across[mode]) || 1, ...TRIMS));
  }

  private catchUp(gains: Float32Array): void {
    const { records, details } = this.telemetry;
    const [first, end] = [Math.max(this.position, this.telemetry.oldestSafe), records.count];
    this.fade(Math.exp(-(end - first) / MEMORY_FRAMES));
    for (let index = first; index < end; index++) {
      if (records.scalar(index, 'dither') === 0 || records.scalar(index, 'streak') < 2) continue;
      const controller = records.scalar(index, 'controller');
      if (controller !== this.controller) this.fade(0);
      this.controller = controller;
      const phase = swayPhase(records.scalar(index, 'frame'));
      const [cosine, sine] = [Math.cos(phase), Math.sin(phase)];
      // Steps from frame to frame, since the turbulence is large and slow.
      const add = (sums: Phasor, field: 'command' | 'coefficients', scales?: Float32Array): void => {
        const [now, before] = [details.vector(index, field), details.vector(index - 1, field)];
        for (let at = 0; at < sums[0].length; at++) {
          const step = (now[at] - before[at]) / (scales ? scales[at] : 1);
          sums[0][at] += cosine * step;
          sums[1][at] += sine * step;
        }
      };
      add(this.moved, 'command');
      add(this.read, 'coefficients', gains);
      this.frames++;
    }
    this.position = end;
  }

  private fade(share: number): void {
    const faded = ([cosine, sine]: Phasor): Phasor => [mixRows([cosine], [share]), mixRows([sine], [share])];
    [this.moved, this.read, this.frames] = [faded(this.moved), faded(this.read), share * this.frames];
  }
}
