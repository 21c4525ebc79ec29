// Turbulence as a mirror can play it: an atmosphere projected on the controlled modes.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Engine, type Executable, type Random } from '../compute/index.js';
import { Atmosphere, type AtmosphereInput, atmosphericPath } from './atmosphere.js';
import type { Geometry } from './geometry.js';
import { type ModalBasis, Modes } from './modes.js';
import type { Weather } from './settings.js';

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
}

export class MirrorTurbulence {
  private constructor(
    private readonly options: MirrorTurbulenceOptions,
    private readonly atmosphere: Atmosphere,
    private readonly fit: Executable<AtmosphereInput, 'command'>,
    private readonly random: Random,
  ) {}

  static async create(options: MirrorTurbulenceOptions, engine: Engine, random: Random): Promise<MirrorTurbulence> {
    const { geometry, basis, unitNm, outerScaleM, layerCount } = options;
    const pixels = PIXELS_PER_PITCH * (geometry.actuatorsAcross - 1);
    const atmosphere = new Atmosphere({ pixels, diameterM: geometry.diameterM, outerScaleM, layerCount }, random);
    const program = defineProgram(atmosphere.shapes, (inputs) => ({
      command: tf.div(new Modes(basis).fit(atmosphericPath(inputs), geometry), unitNm),
    }));
    return new MirrorTurbulence(options, atmosphere, await engine.compile(program), random);
  }

  /** Draws a sky that owes nothing to the last. */
  restart(): void {
    this.atmosphere.restart(this.random);
  }

  /** The next frames, as [frames, grid cells] in command units. */
  async generate(weather: Weather, frames: number): Promise<Float32Array> {
    const cells = this.options.geometry.actuatorMap.length;
    const commands = new Float32Array(frames * cells);
    for (let frame = 0; frame < frames; frame++) {
      this.atmosphere.advance(1 / this.options.frameRateHz, weather);
      commands.set((await this.fit.run(this.atmosphere.arrays)).command, frame * cells);
    }
    return commands;
  }
}
