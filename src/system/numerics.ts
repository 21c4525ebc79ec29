// The slow parts of procedures: users' files, bases, reconstructors, turbulence and noise. Runs on a thread of its own.
import {
  agreementOf,
  darkFramesIn,
  drivenIn,
  flatIn,
  interactionIn,
  invertInteraction,
  matrixIn,
  modesIn,
  referenceIn,
  undoHadamard,
  validPixelsIn,
} from '../calibration/index.js';
import { defineProgram, Engine, type Executable, mixRows, Random } from '../compute/index.js';
import type { BenchDescription } from '../hal/index.js';
import {
  basisFromCommands,
  byMode,
  type FirstStageSettings,
  type Geometry,
  karhunenLoeveBasis,
  MirrorTurbulence,
  type ModalBasis,
  Modes,
  type Weather,
  zernikeBasis,
} from '../optics/index.js';
import { strokeFit } from '../rtc/index.js';
import { fitOptics, type Measurements } from '../twin/index.js';

export interface NumericsOptions {
  bench: BenchDescription;
  seed: number;
  firstStage: FirstStageSettings;
  /** For turbulence and noise, once the bench is calibrated. */
  episodes?: { basis: ModalBasis; geometry: Geometry; frames: number; outerScaleM: number };
}

export class Numerics {
  readonly invertInteraction = invertInteraction;
  readonly undoHadamard = undoHadamard;
  readonly basisFromCommands = basisFromCommands;
  readonly byMode = byMode;
  readonly agreementOf = agreementOf;
  readonly darkFramesIn = darkFramesIn;
  readonly drivenIn = drivenIn;
  readonly flatIn = flatIn;
  readonly interactionIn = interactionIn;
  readonly matrixIn = matrixIn;
  readonly modesIn = modesIn;
  readonly referenceIn = referenceIn;
  readonly validPixelsIn = validPixelsIn;
  private readonly engine = new Engine();
  private readonly random: Random;
  private source: MirrorTurbulence | undefined;
  private projection: Executable<'white', 'noise'> | undefined;

  constructor(private readonly options: NumericsOptions) {
    this.random = new Random(options.seed, 'episodes');
  }

  basis(kind: 'kl' | 'zernike', geometry: Geometry, count: number): ModalBasis {
    return { kl: karhunenLoeveBasis, zernike: zernikeBasis }[kind](geometry, count);
  }

  fitOptics(bench: BenchDescription, measured: Measurements): ReturnType<typeof fitOptics> {
    return fitOptics(bench, measured, this.engine);
  }

  /** One episode of a fresh sky, scaled down to `share` if the stroke beside `flat` cannot hold it. */
  async turbulence(
    weather: Weather,
    flat: Float32Array,
    frames: number,
  ): Promise<{ turbulence: Float32Array; share: number }> {
    const source = await this.turbulenceSource(weather);
    source.restart();
    const shapes = await source.generate(weather, frames);
    const share = strokeFit(shapes, flat, this.options.bench.mirror);
    return { turbulence: mixRows([shapes], [share]), share };
  }

  /** The same sky goes on. In shared memory, so that the loop's thread does not have to copy it. */
  async moreTurbulence(weather: Weather): Promise<Float32Array> {
    const shapes = await (await this.turbulenceSource(weather)).generate(weather, this.options.episodes!.frames);
    const shared = new Float32Array(new SharedArrayBuffer(shapes.byteLength));
    shared.set(shapes);
    return shared;
  }

  /** White over the actuators, then projected on the controlled modes. */
  async noise(level: number, kind: 'normal' | 'signs' = 'normal'): Promise<Float32Array> {
    const { basis, frames } = this.options.episodes!;
    const cells = basis.actuatorsAcross ** 2;
    this.projection ??= await this.engine.compile(
      defineProgram({ white: [frames, cells] }, ({ white }) => ({ noise: new Modes(basis).project(white) })),
    );
    const draws = this.random.normals(frames * cells, level);
    const white = kind === 'signs' ? draws.map((draw) => level * Math.sign(draw)) : draws;
    return (await this.projection.run({ white })).noise;
  }

  private async turbulenceSource({ layers }: Weather): Promise<MirrorTurbulence> {
    const { bench, episodes, firstStage } = this.options;
    const options = {
      ...bench.mirror,
      ...episodes!,
      frameRateHz: bench.frameRateHz,
      firstStage,
      layerCount: layers.length,
    };
    return (this.source ??= await MirrorTurbulence.create(options, this.engine, this.random));
  }
}
