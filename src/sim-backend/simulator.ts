// The simulated bench's state from one exposure to the next. It has no clock and no threads.
import { Engine, type Executable, Random } from '../compute/index.js';
import type { Source } from '../hal/index.js';
import { Atmosphere } from '../optics/index.js';
import { detect } from './detector.js';
import { type ExposureInput, type ExposureOutput, exposureProgram } from './exposure.js';
import type { SimulatedBenchSettings, Sky } from './settings.js';

export interface Conditions {
  source: Source;
  internalMagnitude: number;
  /** Names a sky. The same name and seed give the same turbulence and noise, whatever came before. */
  skyName: string;
  sky: Sky;
}

export interface Exposure {
  pixels: Float32Array;
  strehl: number;
}

export class Simulator {
  private conditions: Conditions;
  private noise: Random;

  private constructor(
    private readonly settings: SimulatedBenchSettings,
    private readonly atmosphere: Atmosphere,
    private readonly optics: Executable<ExposureInput, ExposureOutput>,
  ) {
    this.conditions = { source: 'internal', internalMagnitude: 0, skyName: '', sky: settings.simulator.sky };
    this.noise = new Random(settings.seed, 'noise/');
  }

  static async create(settings: SimulatedBenchSettings): Promise<Simulator> {
    const { pupilPixels, sky, engine } = settings.simulator;
    const grid = {
      pixels: pupilPixels,
      diameterM: settings.bench.diameterM,
      outerScaleM: sky.outerScaleM,
      layerCount: sky.layers.length,
    };
    const atmosphere = new Atmosphere(grid, new Random(settings.seed, 'sky/'));
    return new Simulator(
      settings,
      atmosphere,
      await new Engine(engine).compile(exposureProgram(settings, atmosphere.shapes)),
    );
  }

  change(changes: Partial<Conditions>): void {
    this.conditions = { ...this.conditions, ...changes };
    if (changes.skyName === undefined) return;
    this.atmosphere.restart(new Random(this.settings.seed, `sky/${changes.skyName}`));
    this.noise = new Random(this.settings.seed, `noise/${changes.skyName}`);
  }

  /** The sky moves on by one frame, but only while it is being watched. */
  async expose(command: Float32Array): Promise<Exposure> {
    const { bench, simulator } = this.settings;
    if (this.conditions.source === 'sky') this.atmosphere.advance(1 / bench.frameRateHz, this.conditions.sky);
    else this.atmosphere.hide();
    const { pixels, strehl } = await this.optics.run({ ...this.atmosphere.arrays, command });
    if (simulator.sensor.kind !== 'ideal') detect(pixels, this.photonsPerFrame(), simulator.sensor, this.noise);
    return { pixels, strehl: strehl[0] };
  }

  private photonsPerFrame(): number {
    const { source, sky, internalMagnitude } = this.conditions;
    if (source === 'dark') return 0;
    const { diameterM, obstruction, frameRateHz } = this.settings.bench;
    const areaM2 = (Math.PI / 4) * diameterM ** 2 * (1 - obstruction ** 2);
    const magnitude = source === 'sky' ? sky.magnitude : internalMagnitude;
    return (this.settings.simulator.sensor.zeroPoint * 10 ** (-0.4 * magnitude) * areaM2) / frameRateHz;
  }
}
