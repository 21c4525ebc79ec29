// Turbulence as a mirror can play it: an atmosphere projected on the controlled modes.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Engine, type Executable, type Random } from '../compute/index.js';

import type { Geometry } from './geometry.js';
import { type ModalBasis, Modes } from './modes.js';
import type { FirstStageSettings, Weather } from './settings.js';
import { Turbulence, type TurbulenceInput } from './turbulence.js';

// Twice the mirror's own sampling is enough for the part that it can fit.
const PIXELS_PER_PITCH = 2;

export interface MirrorTurbulenceOptions {
  geometry: Geometry;
  basis: ModalBasis;
  /** Wavefront path per unit of command. */
  unitNm: number;
  frameRateHz: number;
  outerScaleM: number;
  layerCount: number;
  firstStage: FirstStageSettings;
}

export class MirrorTurbulence {
  private constructor(
    private readonly options: MirrorTurbulenceOptions,
    private readonly sky: Turbulence,
    private readonly fit: Executable<TurbulenceInput, 'command'>,
  ) {}

  static async create(options: MirrorTurbulenceOptions, engine: Engine, random: Random): Promise<MirrorTurbulence> {
    const { geometry, basis, unitNm, outerScaleM, layerCount, firstStage } = options;
    const pixels = PIXELS_PER_PITCH * (Math.max(geometry.actuatorsAcross, firstStage.actuatorsAcross) - 1);
    const sky = await Turbulence.create(
      { pixels, diameterM: geometry.diameterM, outerScaleM, layerCount },
      firstStage,
      engine,
      random,
    );
    const program = defineProgram(sky.shapes, (inputs) => ({
      command: tf.div(new Modes(basis).fit(sky.path(inputs), geometry), unitNm),
    }));
    return new MirrorTurbulence(options, sky, await engine.compile(program));
  }

  /** Draws a sky that owes nothing to the last. */
  restart(): void {
    this.sky.restart();
  }

  /** The next frames, as [frames, grid cells] in command units. */
  async generate(weather: Weather, frames: number): Promise<Float32Array> {
    const cells = this.options.geometry.actuatorMap.length;
    const commands = new Float32Array(frames * cells);
    for (let frame = 0; frame < frames; frame++) {
      await this.sky.advance(1 / this.options.frameRateHz, weather);
      commands.set((await this.fit.run(this.sky.arrays)).command, frame * cells);
    }
    return commands;
  }
}
