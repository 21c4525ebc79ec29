// What the sensor's answer to the dither says of the sky: the optical gain of each mode, and flexure.
// The dither owes nothing to the atmosphere or the noise, so that answer is unbiased whatever the controller does.
import { dot, mean, mixRows, norm, Random, rowsOf } from '../compute/index.js';
import type { ModalBasis, Point } from '../optics/index.js';
import type { Telemetry } from '../rtc/index.js';

const SHAPES = 31;
// Older answers count for less by 1/e after so many frames.
const MEMORY_FRAMES = 1200;
const LEAST_FRAMES = 300;
// A mode's gain is pooled with those of modes whose number is within about this share of its own.
const POOLING = 0.3;

/** By mode, `answers` over `powers`, each pooled with those of its neighbours. */
export function pooledRatios(answers: Float32Array, powers: Float32Array): Float32Array {
  return answers.map((_, mode) => {
    const pool = answers.map((__, other) => Math.exp(-(((other - mode) / (POOLING * (mode + 5))) ** 2)));
    return dot(pool, answers) / dot(pool, powers);
  });
}

/** Of a command along one axis of its grid, per pitch, where it has the neighbours for that. */
function slope(command: Float32Array, driven: Uint8Array, axis: number): Float32Array {
  const across = Math.sqrt(command.length);
  return command.map((_, cell) => {
    const [line, stride] = axis === 0 ? [Math.floor(cell / across), across] : [cell % across, 1];
    const has = (reach: number): boolean =>
      line >= reach && line + reach < across && driven[cell - reach * stride] + driven[cell + reach * stride] === 2;
    const rise = (reach: number): number => command[cell + reach * stride] - command[cell - reach * stride];
    if (!has(1)) return 0;
    return has(2) ? 0.8 * rise(1) - 0.2 * rise(2) : rise(1) / 2;
  });
}

/** Reads the loop's records, on any thread. */
export class DitherResponse {
  readonly shapes: Float32Array[];
  /** For each shape, by mode: itself, and its slopes along y and x. */
  private readonly sent: { modes: Float32Array; slopes: Float32Array[] }[];
  /** For each shape: what the sensor read of it by mode, summed over so many frames. */
  private readonly read: { modes: Float32Array; frames: number }[];
  private position: number;
  private controller = NaN;

  /** `weights` is each mode's share of the dither's amplitude. */
  constructor(
    private readonly telemetry: Telemetry,
    basis: ModalBasis,
    driven: Uint8Array,
    private readonly delayFrames: number,
    weights: Float32Array,
  ) {
    const random = new Random(0, 'dither shapes');
    const [commands, analysers] = [basis.commands, basis.analysers].map((rows) => rowsOf(rows, driven.length));
    const size = norm(weights);
    const byMode = Array.from({ length: SHAPES }, () =>
      weights.map((weight) => (random.below(2) ? weight : -weight) / size),
    );
    this.shapes = byMode.map((modes) => mixRows(commands, modes));
    this.sent = byMode.map((modes, shape) => ({
      modes,
      slopes: [0, 1].map((axis) => {
        const image = slope(this.shapes[shape], driven, axis);
        return Float32Array.from(analysers, (analyser) => dot(analyser, image));
      }),
    }));
    this.read = byMode.map(() => ({ modes: new Float32Array(basis.count), frames: 0 }));
    this.position = telemetry.records.count;
  }

  private get frames(): number {
    return this.read.reduce((sum, { frames }) => sum + frames, 0);
  }

  /** Forgets all frames so far. */
  restart(): void {
    this.fade(0);
    this.position = this.telemetry.records.count;
  }

  catchUp(): void {
    const { records, details } = this.telemetry;
    // With a fraction in the delay, a shake shows in two frames. The frame before them has the same atmosphere.
    const [before, last] = [Math.floor(this.delayFrames) - 1, Math.ceil(this.delayFrames)];
    const [first, end] = [Math.max(this.position, this.telemetry.oldestSafe), records.count - last];
    this.fade(Math.exp(-Math.max(0, end - first) / MEMORY_FRAMES));
    for (let index = first; index < end; index++) {
      const [height, controller] = [records.scalar(index, 'dither'), records.scalar(index, 'controller')];
      if (height === 0 || records.scalar(index + last, 'streak') <= last) continue;
      // Another controller has another reconstructor, and leaves another residual.
      if (controller !== this.controller) this.fade(0);
      this.controller = controller;
      const sum = this.read[records.scalar(index, 'frame') % SHAPES];
      const earlier = details.vector(index + before, 'coefficients');
      for (let lag = before + 1; lag <= last; lag++) {
        const later = details.vector(index + lag, 'coefficients');
        for (let mode = 0; mode < sum.modes.length; mode++) sum.modes[mode] += (earlier[mode] - later[mode]) / height;
      }
      sum.frames++;
    }
    this.position = Math.max(this.position, end);
  }

  /** By mode, what the loop reads of a small change of the wavefront. Undefined until there are frames enough. */
  opticalGains(): Float32Array | undefined {
    if (this.frames < LEAST_FRAMES) return undefined;
    const { sent, read } = this;
    const sums = (term: (shape: number, mode: number) => number): Float32Array =>
      sent[0].modes.map((_, mode) => sent.reduce((sum, __, shape) => sum + term(shape, mode), 0));
    const answers = sums((shape, mode) => read[shape].modes[mode] * sent[shape].modes[mode]);
    const powers = sums((shape, mode) => read[shape].frames * sent[shape].modes[mode] ** 2);
    return pooledRatios(answers, powers);
  }

  /** How far the mirror lies from where the reconstructor takes it to be, in its own pitches, and the standard error. */
  misregistration(): { pitches: Point; error: number } | undefined {
    const gains = this.opticalGains();
    if (!gains || this.read.some(({ frames }) => frames === 0)) return undefined;
    // A mirror that has moved by δ makes each shape less δ times its slope.
    const [y, x] = [0, 1].map((axis) =>
      this.sent.map(({ modes, slopes }, shape) => {
        const expected = slopes[axis].map((value, mode) => gains[mode] * value);
        const { modes: sums, frames } = this.read[shape];
        const lacking = modes.map((value, mode) => gains[mode] * value - sums[mode] / frames);
        return dot(lacking, expected) / dot(expected, expected);
      }),
    );
    const pitches: Point = [mean(y), mean(x)];
    const scatter = mean([y, x].flatMap((all, axis) => all.map((each) => (each - pitches[axis]) ** 2)));
    return { pitches, error: Math.sqrt(scatter / (SHAPES - 1)) };
  }

  private fade(share: number): void {
    for (const sum of this.read)
      Object.assign(sum, { modes: mixRows([sum.modes], [share]), frames: share * sum.frames });
  }
}
