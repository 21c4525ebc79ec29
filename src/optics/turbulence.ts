// What reaches the mirror from the sky: the atmosphere or, behind a first stage, what that leaves of it.
import * as tf from '@tensorflow/tfjs';
import type { Arrays, Engine, Random, Shape } from '../compute/index.js';
import { Atmosphere, type AtmosphereGrid, type AtmosphereInput } from './atmosphere.js';
import { FirstStage } from './first-stage.js';
import { nominalSurface } from './geometry.js';
import type { FirstStageSettings, Weather } from './settings.js';

export type TurbulenceInput = AtmosphereInput | 'firstStage';

export class Turbulence {
  readonly shapes: Record<TurbulenceInput, Shape>;
  readonly arrays: Arrays<TurbulenceInput>;

  private constructor(
    private readonly atmosphere: Atmosphere,
    private readonly settings: FirstStageSettings,
    private readonly firstStage: FirstStage | undefined,
    private random: Random,
  ) {
    const across = Math.max(1, settings.actuatorsAcross);
    this.shapes = { ...atmosphere.shapes, firstStage: [across, across] };
    this.arrays = { ...atmosphere.arrays, firstStage: new Float32Array(across ** 2) };
  }

  static async create(
    grid: AtmosphereGrid,
    settings: FirstStageSettings,
    engine: Engine,
    random: Random,
  ): Promise<Turbulence> {
    const atmosphere = new Atmosphere(grid, random);
    const firstStage = settings.actuatorsAcross > 0 ? await FirstStage.create(settings, atmosphere, engine) : undefined;
    return new Turbulence(atmosphere, settings, firstStage, random);
  }

  /** Wavefront path in nm, [pixels, pixels], from `arrays`. */
  path(inputs: Record<TurbulenceInput, tf.Tensor>): tf.Tensor {
    const open = this.atmosphere.path(inputs);
    return this.firstStage ? tf.add(open, nominalSurface(inputs.firstStage, this.settings, open.shape[0])) : open;
  }

  /** Draws a new sky that owes nothing to the last. */
  restart(random = this.random): void {
    this.random = random;
    this.atmosphere.restart(random);
    this.firstStage?.restart();
  }

  /** Until the next `advance`, the path is zero. */
  hide(): void {
    this.atmosphere.hide();
    this.arrays.firstStage.fill(0);
  }

  async advance(seconds: number, weather: Weather): Promise<void> {
    this.atmosphere.advance(seconds, weather);
    if (!this.firstStage) return;
    await this.firstStage.follow(this.atmosphere, this.random);
    this.arrays.firstStage.set(this.firstStage.command);
  }
}
