// Shows shapes to the sensor, through the loop and its guard, and gathers the frames that saw them.
import { type Bundle, calibratedBench, measuredDelay, noiseIn } from '../calibration/index.js';
import { clamp, dot, Engine, type Executable, meanRow, mixRows, sizeOf } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { type BenchDescription, largestChange, MirrorLimits, signalProcessing, signalProgram } from '../hal/index.js';
import { DETAIL_SLOTS } from '../rtc/index.js';
import type { Needs } from '../system/index.js';

const FRAMES_PER_SCRIPT = 400;
// Longer than any delay that a loop can be closed with.
const STEP_FRAMES = 32;
const STEPS = 9;
const NOISE_SHAPES = 8;
const LOOK_FRAMES = 4;
// Half of the frames that the loop keeps.
const LONGEST_SCRIPT_FRAMES = DETAIL_SLOTS / 2;
// Pokes that the mirror's limits do not allow shrink by this at a time, down to a share that is of no use.
const [SHRINKING, LEAST_SHARE] = [0.8, 1e-3];
// Of the stroke beside the flat. Rounding would take the whole of it over the limit, which the guard counts as saturation.
const USED_STROKE = 0.999;

/** Each pull follows its push, so that slow drifts of the bench cancel. */
const pokesOf = (patterns: Float32Array[], amplitude: number): Float32Array[] =>
  patterns.flatMap((pattern) => [mixRows([pattern], [amplitude]), mixRows([pattern], [-amplitude])]);

const differences = (signals: Float32Array[], amplitude: number): Float32Array[] =>
  Array.from({ length: signals.length / 2 }, (_, pair) =>
    mixRows(signals.slice(2 * pair, 2 * pair + 2), [0.5 / amplitude, -0.5 / amplitude]),
  );

export class Probe {
  private readonly none: Float32Array;
  private readonly limits: MirrorLimits;
  private compiled: Promise<Executable<'pixels' | 'dark' | 'valid', 'signal' | 'light'>> | undefined;

  /** `bundle` gains its parts as they are measured, and `advance` is told the share of each measurement done. */
  constructor(
    private readonly system: Needs<'loop' | 'config' | 'bench' | 'describedBench'>,
    private readonly bundle: Bundle,
    readonly signal: AbortSignal,
    private readonly advance: (share: number) => void,
  ) {
    this.none = new Float32Array(bundle.flat.length);
    this.limits = new MirrorLimits(system.bench.mirror);
  }

  /** With the pupil images that have been found so far. */
  get bench(): BenchDescription {
    return calibratedBench(this.system.describedBench, this.bundle);
  }

  get pokeNm(): number {
    return this.system.config.calibration.pokeNm;
  }

  get amplitude(): number {
    return this.pokeNm / this.system.bench.mirror.unitNm;
  }

  async flatFrames(count: number): Promise<Float32Array[]> {
    const [frames] = await this.hold([this.none], STEP_FRAMES + count);
    this.advance(1);
    return frames.slice(STEP_FRAMES);
  }

  /** So that the guard cuts nothing, and it is known what the mirror was sent. */
  withinLimits(shape: Float32Array): Float32Array {
    const [{ strokeMin, strokeMax }, { flat }] = [this.bench.mirror, this.bundle];
    const clipped = shape.map((value, cell) =>
      clamp(value, USED_STROKE * (strokeMin - flat[cell]), USED_STROKE * (strokeMax - flat[cell])),
    );
    return mixRows([clipped], [this.allowed([clipped], 1)]);
  }

  /** The last frame under each shape. It needs no known delay. */
  async lastFrames(shapes: Float32Array[]): Promise<Float32Array[]> {
    const held = await this.hold(shapes, this.bench.delayFrames + LOOK_FRAMES);
    this.advance(1);
    return held.map((frames) => frames.at(-1)!);
  }

  /** The signals after each of several steps between a push and a pull of this shape. */
  async stepResponses(shape: Float32Array): Promise<Float32Array[][]> {
    // A step that the guard slowed would be taken for the mirror's own lag.
    const inOneFrame = this.amplitude / this.limits.framesFor(2.01 * this.amplitude * largestChange(this.none, shape));
    const amplitude = this.allowed([shape], inOneFrame);
    const shapes = Array.from({ length: STEPS }, (_, step) => mixRows([shape], [step % 2 ? -amplitude : amplitude]));
    const steps = await this.hold(shapes, STEP_FRAMES);
    this.advance(1);
    return Promise.all(steps.map((frames) => Promise.all(frames.map((frame) => this.signalOf(frame)))));
  }

  /** The signal of one unit of each pattern, and the size of the noise in it. */
  async responses(patterns: Float32Array[], wanted = this.amplitude): Promise<{ rows: Float32Array[]; noise: number }> {
    const amplitude = this.allowed(patterns, wanted);
    const still = Array.from({ length: NOISE_SHAPES }, () => this.none);
    const signals = await this.settled([...pokesOf(patterns, amplitude), ...still], (frame) => this.signalOf(frame));
    return {
      rows: differences(signals.slice(0, -NOISE_SHAPES), amplitude),
      noise: noiseIn(signals.slice(-NOISE_SHAPES)) / (Math.SQRT2 * amplitude),
    };
  }

  /** For a few patterns: their responses, the signal midway between the pushes and the pulls, and the frames. */
  async pushPull(
    patterns: Float32Array[],
  ): Promise<{ rows: Float32Array[]; middle: Float32Array; frames: Float32Array[] }> {
    const amplitude = this.allowed(patterns, this.amplitude);
    // Too short to show in the progress of a step.
    const frames = await this.settled(pokesOf(patterns, amplitude), (frame) => frame, 0);
    const signals = await Promise.all(frames.map((frame) => this.signalOf(frame)));
    return { rows: differences(signals, amplitude), middle: meanRow(signals), frames };
  }

  /** The light behind each value of this frame's signal. */
  async lightIn(pixels: Float32Array): Promise<Float32Array> {
    const valid = new Float32Array(sizeOf(signalProcessing(this.bench.camera).shape)).fill(1);
    return (await (await this.reader).run({ pixels, dark: this.bundle.dark!, valid })).light;
  }

  async signalOf(pixels: Float32Array, valid = this.bundle.validPixels): Promise<Float32Array> {
    const { dark } = this.bundle;
    if (!dark || !valid) return pixels;
    const { signal, light } = await (await this.reader).run({ pixels, dark, valid });
    if (!(dot(light, valid) > 0)) throw new ValidationError('the light went out during the measurement');
    return signal;
  }

  /** What `read` makes of the mean frame under each shape, once the mirror has settled. */
  async settled(
    shapes: Float32Array[],
    read: (frame: Float32Array) => Float32Array | Promise<Float32Array>,
    share = 1,
  ): Promise<Float32Array[]> {
    const { framesPerPoke } = this.system.config.calibration;
    const delay = measuredDelay(this.bundle, this.system.bench);
    const settled = Math.max(this.bundle.settleFrames!, Math.ceil(delay));
    // In lockstep a poke starts to show exactly one delay later, so only frames that blend two are passed over.
    // In real time it is held for one frame more, in case it was late.
    const lag = this.system.bench.clock === 'lockstep' ? Math.floor(delay) : 0;
    const settling = this.system.bench.clock === 'lockstep' ? settled - lag : settled + 1;
    const framesEach = settling + framesPerPoke;
    const signals: Float32Array[] = [];
    while (signals.length < shapes.length) {
      const some = shapes.slice(signals.length, signals.length + Math.ceil(FRAMES_PER_SCRIPT / framesEach));
      const held = await this.hold(some, framesEach, lag);
      for (const frames of held) signals.push(await read(meanRow(frames.slice(settling))));
      this.advance((share * some.length) / shapes.length);
    }
    return signals;
  }

  async release(): Promise<void> {
    await (await this.compiled)?.release();
  }

  /** Not before the pupil images are known, since the signal depends on them. */
  private get reader(): NonNullable<Probe['compiled']> {
    return (this.compiled ??= new Engine().compile(signalProgram(this.bench.camera)));
  }

  /** The amplitude, up to the one wanted, at which each pattern can be pushed and pulled about the flat. */
  private allowed(patterns: Float32Array[], wanted: number): number {
    const { limits, bundle } = this;
    if (!limits.areStated) return wanted;
    let amplitude = wanted;
    for (const pattern of patterns) {
      while (![amplitude, -amplitude].every((size) => limits.allows(mixRows([bundle.flat, pattern], [1, size])))) {
        amplitude *= SHRINKING;
        if (amplitude < LEAST_SHARE * wanted)
          throw new ValidationError("the flat is at the mirror's limits, and leaves no room for a poke");
      }
    }
    return amplitude;
  }

  /** The frames under each shape, from when the guard has let the mirror get there. */
  private async hold(shapes: Float32Array[], framesThere: number, lag = 0): Promise<Float32Array[][]> {
    const { system, signal, limits, none } = this;
    const changes = shapes.map((shape, index) => largestChange(shapes[index - 1] ?? none, shape));
    const onTheWay = limits.framesFor(Math.max(...changes)) - 1;
    const framesEach = onTheWay + framesThere;
    if (onTheWay > 0 && shapes.length > 1 && shapes.length * framesEach > LONGEST_SCRIPT_FRAMES) {
      const halves = [shapes.slice(0, shapes.length >> 1), shapes.slice(shapes.length >> 1)];
      return [...(await this.hold(halves[0], framesThere, lag)), ...(await this.hold(halves[1], framesThere, lag))];
    }
    const pokes = { name: 'pokes', settings: { shapes, framesEach } } as const;
    const { first } = await system.loop.play(pokes, { frames: shapes.length * framesEach }, signal);
    await system.loop.call.passFrames(lag);
    signal.throwIfAborted();
    return shapes.map((_, shape) =>
      Array.from({ length: framesThere }, (_, step) => {
        const frame = system.loop.telemetry.copy(first + shape * framesEach + onTheWay + step + lag, 'pixels');
        if (!frame) throw new Error('calibration frames were overwritten before they were read');
        if (!frame.every(Number.isFinite)) throw new ValidationError('the camera gave a frame that is not finite');
        return frame;
      }),
    );
  }
}
