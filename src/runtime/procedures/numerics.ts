// The slow parts of procedures: bases, reconstructors, turbulence and noise. Runs on a thread of its own.
import { defineProgram, Engine, type Executable, Random } from '../../compute/index.js';
import type { BenchDescription } from '../../hal/index.js';
import { karhunenLoeveBasis, MirrorTurbulence, type ModalBasis, Modes, type Weather } from '../../optics/index.js';
import { calibrateSensor, fitToStroke } from '../../rtc/index.js';

export interface NumericsOptions {
  bench: BenchDescription;
  seed: number;
  /** For turbulence and noise, once the bench is calibrated. */
  episodes?: { basis: ModalBasis; frames: number; outerScaleM: number };
}

export class Numerics {
  readonly karhunenLoeveBasis = karhunenLoeveBasis;
  readonly calibrateSensor = calibrateSensor;
  private readonly engine = new Engine();
  private readonly random: Random;
  private source: MirrorTurbulence | undefined;
  private projection: Executable<'white', 'noise'> | undefined;

  constructor(private readonly options: NumericsOptions) {
    this.random = new Random(options.seed, 'episodes');
  }

  async turbulence(weather: Weather): Promise<Float32Array> {
    const { mirror, frameRateHz } = this.options.bench;
    const episodes = this.options.episodes!;
    const options = { ...mirror, ...episodes, frameRateHz, layerCount: weather.layers.length };
    this.source ??= await MirrorTurbulence.create(options, this.engine, this.random);
    return fitToStroke(await this.source.generate(weather, episodes.frames), mirror);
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
}
