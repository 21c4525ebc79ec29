// What the twin's thread can be asked to do: play episodes for a bootstrap, and retrain a reconstructor for the sky as it is.
import pLimit from 'p-limit';
import type { Calibration } from '../calibration/index.js';
import { type Arrays, dot, Engine, meanRow, mixRows, Random } from '../compute/index.js';
import type { BenchDescription } from '../hal/index.js';
import {
  type ConvolutionalPolicy,
  type NormalEquations,
  type ObjectiveSettings,
  ReconstructorLearner,
  type Sampling,
} from '../learning/index.js';
import type { FirstStageSettings, Point } from '../optics/index.js';
import { placementOf, type SharedTelemetry, Telemetry } from '../rtc/index.js';
import { type SimulatedBenchSettings, telescopePupil } from '../sim-backend/index.js';
import type { Episode } from '../trainer/index.js';
import { type EpisodePlan, randomSpiders, Rehearsal } from './rehearsal.js';
import type { TwinSettings } from './settings.js';
import { skyEquations, skyMatrix } from './sky-matrix.js';
import { shadowOf } from './sky-pupil.js';
import { type Fitted, twinOf } from './twin.js';

const MOST_BOILING_SHARE = 0.8;
const MOST_VIBRATION_NM = 150;
// In frame rates.
const VIBRATION_BAND = [0.005, 0.1] as const;

const STILL = { frequencyHz: 1, rmsNm: 0, widthHz: 0 };
const SKY_FRAMES = 400;
const CLOSING_FRAMES = 30;
// A sky that differs by this much from the one last trained for starts a retraining.
const NOTABLE = { flexurePitches: 0.06, magnitudes: 1.5, shadowedShare: 0.01 };
// A retraining takes so many calls, each of so many steps, on so many of the newest frames.
const RETRAINING = { calls: 20, steps: 200, frames: 16_000 };
// A reconstructor that has known only the lamp has more to learn.
const LEARNING_RATES = { fromTwin: 3e-4, fromLamp: 2e-3 };

export type TwinEpisode = Pick<EpisodePlan, 'frames' | 'weather' | 'noise' | 'expert'>;

export interface TwinTrainerOptions {
  bench: BenchDescription;
  calibration: Calibration & { bundle: Fitted };
  telemetry: SharedTelemetry;
  firstStage: FirstStageSettings;
  objective: ObjectiveSettings;
  settings: TwinSettings;
  seed: number;
}

interface Sky {
  flexurePitches: Point;
  magnitude: number;
  shadow: Float32Array;
}

export class TwinTrainer {
  private readonly engine = new Engine();
  private readonly inTurn = pLimit(1);
  private readonly random: Random;
  private readonly twin: SimulatedBenchSettings;
  private readonly annulus: Float32Array;
  private rehearsal: { shift: string; ready: Promise<Rehearsal> } | undefined;
  /** The twin's mean light in lock, from a star of magnitude 0. */
  private usualFrame: Float32Array | undefined;
  private trainedFor: Sky;
  private callsLeft = 0;
  private samples: Arrays<'planes' | 'residual'>[] = [];
  private learner: ReconstructorLearner | undefined;

  constructor(private readonly options: TwinTrainerOptions) {
    const { bench, calibration, firstStage, seed } = options;
    this.random = new Random(seed, 'twin');
    this.twin = { ...twinOf(bench, calibration.bundle, firstStage), seed };
    this.annulus = telescopePupil(this.twin).transmission;
    this.trainedFor = { flexurePitches: [0, 0], magnitude: NaN, shadow: this.annulus.map(() => 1) };
  }

  /** The twin's mirror goes where the sampling has it. */
  async use(sampling: Sampling, policy?: ConvolutionalPolicy): Promise<void> {
    const { engine, random, twin } = this;
    const { bench, calibration } = this.options;
    const { shiftPitches: mirrorShiftPitches } = placementOf(sampling, calibration.bundle.registration);
    if (this.rehearsal?.shift !== String(mirrorShiftPitches)) {
      await (await this.rehearsal?.ready)?.release();
      const flexed = { ...twin, seed: random.below(2 ** 31), simulator: { ...twin.simulator, mirrorShiftPitches } };
      this.rehearsal = {
        shift: String(mirrorShiftPitches),
        ready: Rehearsal.create({ bench, calibration, twin: flexed, engine, random }),
      };
    }
    await (await this.rehearsal.ready).use(sampling, policy);
  }

  /** One at a time, since they share the sky and the policy. */
  async play(episode: TwinEpisode): Promise<Episode> {
    const { pixels: _, ...frames } = await this.inTurn(() => this.rehearse(episode));
    return frames;
  }

  async skyEquations(episodes: TwinEpisode[]): Promise<NormalEquations> {
    await this.use({});
    return skyEquations(this.framesOf(episodes), this.options.calibration, this.options.bench, this.engine);
  }

  skyMatrix(parts: NormalEquations[]): Float32Array {
    return skyMatrix(parts, this.options.calibration);
  }

  private async *framesOf(episodes: TwinEpisode[]): Parameters<typeof skyEquations>[0] {
    for (const episode of episodes) {
      const { pixels, residual } = await this.rehearse(episode);
      yield* residual.map((lacking, frame) => ({ pixels: pixels[frame], residual: lacking }));
    }
  }

  /** Under vibrations and boiling that are drawn at random. So are the star and the spiders, unless the sky has shown them. */
  private async rehearse(episode: TwinEpisode, sky?: Sky): ReturnType<Rehearsal['play']> {
    const { random, options } = this;
    const sometimes = (most: number): number => most * Math.max(0, random.uniform(-0.5, 1));
    const line = () => ({
      frequencyHz: options.bench.frameRateHz * random.uniform(...VIBRATION_BAND),
      rmsNm: sometimes(MOST_VIBRATION_NM),
      widthHz: 0,
    });
    return (await this.rehearsal!.ready).play({
      ...episode,
      weather: { ...episode.weather, boilingShare: sometimes(MOST_BOILING_SHARE) },
      vibrations: [line(), line()],
      magnitude: sky ? sky.magnitude + random.uniform(-1, 1) : random.uniform(...options.settings.magnitude),
      shadow: sky?.shadow ?? randomSpiders(this.twin.simulator.pupilPixels, random),
    });
  }

  /** New weights for the policy's reconstructor. Undefined while the sky is the one that the reconstructor was last trained for. */
  async retrain(policy: ConvolutionalPolicy, episodes: TwinEpisode[]): Promise<Float32Array | undefined> {
    const { random, options } = this;
    const reconstructor = policy.reconstructor!;
    const sky = await this.skyNow(policy, episodes);
    if (sky && this.isNotable(sky)) [this.trainedFor, this.callsLeft, this.samples] = [sky, RETRAINING.calls, []];
    if (this.callsLeft === 0) return undefined;

    await this.use(reconstructor.description, policy);
    for (const episode of episodes) {
      const { planes, residual } = await this.rehearse(episode, this.trainedFor);
      this.samples.push(...planes.map((input, frame) => ({ planes: input, residual: residual[frame] })));
    }
    const samples = (this.samples = this.samples.slice(-RETRAINING.frames));
    const task = { basis: options.calibration.basis, unitNm: options.bench.mirror.unitNm, settings: options.objective };
    const learner = (this.learner ??= new ReconstructorLearner(reconstructor, task, this.engine));
    const firstRate = LEARNING_RATES[reconstructor.description.biasAcross ? 'fromTwin' : 'fromLamp'];
    const rate = (firstRate * this.callsLeft--) / RETRAINING.calls;
    // The first calls have few frames, which many steps would learn by heart.
    const steps = Math.min(RETRAINING.steps, (3 * samples.length) / options.objective.batch);
    for (let step = 0; step < steps; step++) await learner.step(() => samples[random.below(samples.length)], rate);
    if (this.callsLeft === 0) this.samples = [];
    return learner.reconstructor.weights;
  }

  private isNotable({ flexurePitches, magnitude, shadow }: Sky): boolean {
    const { trainedFor: last, annulus } = this;
    const change = shadow.map((passed, sample) => Math.abs(passed ** 2 - last.shadow[sample] ** 2));
    // Noise matters only for a faint star, and a bootstrap has prepared for these.
    const [brightest, faintest] = this.options.settings.magnitude;
    const isOtherStar = Number.isNaN(last.magnitude)
      ? magnitude > faintest
      : Math.abs(Math.max(brightest, magnitude) - Math.max(brightest, last.magnitude)) > NOTABLE.magnitudes;
    return (
      isOtherStar ||
      Math.hypot(...flexurePitches.map((pitches, axis) => pitches - last.flexurePitches[axis])) >
        NOTABLE.flexurePitches ||
      dot(change, annulus) > NOTABLE.shadowedShare * dot(annulus, annulus)
    );
  }

  /** Undefined if the loop has not been closed on enough of the newest frames. */
  private async skyNow(policy: ConvolutionalPolicy, episodes: TwinEpisode[]): Promise<Sky | undefined> {
    const { twin, annulus } = this;
    const { bench } = this.options;
    const telemetry = new Telemetry(this.options.telemetry);
    const { count } = telemetry.records;
    const frames = Array.from({ length: Math.min(count, SKY_FRAMES) }, (_, age) => count - 1 - age).flatMap((index) =>
      telemetry.records.scalar(index, 'streak') > 0 ? (telemetry.copy(index, 'pixels') ?? []) : [],
    );
    if (frames.length < SKY_FRAMES / 2) return undefined;
    const light = this.meanLight(frames);
    const usual = (this.usualFrame ??= await this.meanFrame(policy, episodes[0]));

    const { sensor } = twin.simulator;
    const [seen, expected] = [light, usual].map((frame) => frame.reduce((sum, value) => sum + value));
    const magnitude = 2.5 * Math.log10(expected / seen);
    const { flexurePitches = [0, 0] } = policy.reconstructor!.description;
    const shadow = shadowOf(light, usual, bench.camera.shape, sensor.pupils, annulus);
    return Number.isFinite(magnitude) && shadow.every(Number.isFinite)
      ? { flexurePitches, magnitude, shadow }
      : undefined;
  }

  private async meanFrame(policy: ConvolutionalPolicy, { weather }: TwinEpisode): Promise<Float32Array> {
    await this.use(policy.reconstructor!.description, policy);
    // In seeing that leaves a residual of the mirror's own scale, as most skies do.
    const r0M = this.twin.bench.diameterM / (this.twin.mirror.actuatorsAcross - 1) / 2;
    const plan = {
      frames: SKY_FRAMES,
      weather: { ...weather, r0M, windMPerS: 30 },
      noise: 0,
      magnitude: 0,
      vibrations: [STILL, STILL],
    };
    const expert = { gain: 0.8, leak: policy.description.leak };
    const { pixels } = await (await this.rehearsal!.ready).play({ ...plan, expert, shadow: this.annulus.map(() => 1) });
    return this.meanLight(pixels.slice(CLOSING_FRAMES));
  }

  private meanLight(frames: Float32Array[]): Float32Array {
    return mixRows([meanRow(frames), this.options.calibration.sensor!.dark], [1, -1]);
  }
}
