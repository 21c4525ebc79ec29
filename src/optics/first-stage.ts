// A first stage of correction: a leaky integrator on a Gaussian mirror, with a linear sensor that has no aliasing.
import * as tf from '@tensorflow/tfjs';
import {
  defineProgram,
  type Engine,
  type Executable,
  Matrix,
  type Random,
  solveSymmetric,
  toFloat32,
} from '../compute/index.js';
import type { Atmosphere, AtmosphereInput } from './atmosphere.js';
import { influenceProfiles, separableSurface } from './geometry.js';
import type { FirstStageSettings } from './settings.js';

// Damps the outer actuators, half of whose influence lies beyond the sampled square.
const REGULARISATION = 1e-4;

export class FirstStage {
  /** In nm, on its own grid. */
  command: Float32Array;
  /** The newest is last. Empty until the first frame of a sky. */
  private pending: Float32Array[] = [];
  private frames = 0;

  private constructor(
    private readonly settings: FirstStageSettings,
    private readonly fit: Executable<AtmosphereInput, 'heights'>,
  ) {
    this.command = new Float32Array(settings.actuatorsAcross ** 2);
  }

  static async create(settings: FirstStageSettings, atmosphere: Atmosphere, engine: Engine): Promise<FirstStage> {
    const [{ pixels }, across] = [atmosphere.grid, settings.actuatorsAcross];
    const profiles = influenceProfiles(settings, pixels).transpose();
    const overlaps = profiles.mmul(profiles.transpose());
    const inverse = toFloat32(
      solveSymmetric(
        overlaps.add(Matrix.eye(across).mul(REGULARISATION * overlaps.max())),
        profiles.transpose(),
      ).transpose(),
    );
    const program = defineProgram(atmosphere.shapes, (inputs) => ({
      heights: separableSurface(atmosphere.path(inputs), tf.tensor(inverse, [across, pixels])),
    }));
    return new FirstStage(settings, await engine.compile(program));
  }

  restart(): void {
    [this.pending, this.frames] = [[], 0];
  }

  /** Once a frame of the second stage, after the atmosphere has moved. */
  async follow(atmosphere: Atmosphere, random: Random): Promise<void> {
    const { gain, leak, delayFrames, everyFrames, noiseNm } = this.settings;
    if (this.frames++ % everyFrames !== 0) return;
    const { heights } = await this.fit.run(atmosphere.arrays);
    // It is in lock before the second stage first looks.
    while (this.pending.length < delayFrames) this.pending.push(heights.map((height) => -height));
    const newest = this.pending[delayFrames - 1];
    const command = (this.command = this.pending.shift()!);
    this.pending.push(
      newest.map((last, cell) => leak * last - gain * (heights[cell] + command[cell] + noiseNm * random.normal())),
    );
  }
}
