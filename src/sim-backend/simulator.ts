// The simulated bench's state from one exposure to the next. It has no clock and no threads.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { type Arrays, Engine, type Executable, Random } from '../compute/index.js';
import type { Source } from '../hal/index.js';
import { Turbulence } from '../optics/index.js';
import { detect } from './detector.js';
import { type ExposureInput, exposurePrograms, opticsKey } from './exposure.js';
import type { SimulatedBenchSettings, SimulatorSettings } from './settings.js';
import { collectingAreaM2 } from './telescope.js';
import { Vibrations } from './vibrations.js';

/** Of the settings, those that fix a size must stay as they were at the start. */
export interface Conditions extends SimulatorSettings {
  source: Source;
  internalMagnitude: number;
  /** Names a sky. The same name and seed give the same turbulence and noise, whatever came before. */
  skyName: string;
  /** Science images cost as much as the sensor, so they are made of every so many frames, or of none for 0. */
  imageEveryFrames: number;
}

export interface Exposure {
  pixels: Float32Array;
  strehl: number;
  images?: Float32Array;
}

interface Optics {
  key: string;
  sense: Executable<ExposureInput, 'pixels' | 'strehl'>;
  image: Executable<ExposureInput, 'images'>;
}

async function buildOptics(settings: SimulatedBenchSettings, turbulence: Turbulence, engine: Engine): Promise<Optics> {
  const { sense, image } = exposurePrograms(settings, turbulence);
  return { key: opticsKey(settings), sense: await engine.compile(sense), image: await engine.compile(image) };
}

export class Simulator {
  conditions: Conditions;
  private readonly areaM2: number;
  private noise: Random;
  private vibrations: Vibrations;
  private framesSinceImage = 0;
  private still: Arrays<'command' | 'pixels' | 'strehl'> | undefined;
  private lastPixels: Float32Array | undefined;

  private constructor(
    private readonly settings: SimulatedBenchSettings,
    private readonly turbulence: Turbulence,
    private readonly engine: Engine,
    private optics: Optics,
  ) {
    this.conditions = {
      ...settings.simulator,
      source: 'internal',
      internalMagnitude: 0,
      skyName: '',
      imageEveryFrames: 0,
    };
    this.areaM2 = collectingAreaM2(settings);
    this.noise = new Random(settings.seed, 'noise/');
    this.vibrations = new Vibrations(new Random(settings.seed, 'vibrations/'));
  }

  static async create(settings: SimulatedBenchSettings): Promise<Simulator> {
    const { pupilPixels, sky } = settings.simulator;
    const engine = new Engine(settings.simulator.engine);
    const grid = {
      pixels: pupilPixels,
      diameterM: settings.bench.diameterM,
      outerScaleM: sky.outerScaleM,
      layerCount: sky.layers.length,
    };
    const turbulence = await Turbulence.create(grid, settings.firstStage, engine, new Random(settings.seed, 'sky/'));
    return new Simulator(settings, turbulence, engine, await buildOptics(settings, turbulence, engine));
  }

  /** A change of the optics builds their programs anew, which holds up one frame. */
  async change(changes: Partial<Conditions>): Promise<void> {
    const { seed } = this.settings;
    this.conditions = { ...this.conditions, ...changes };
    this.still = undefined;
    const [old, settings] = [this.optics, { ...this.settings, simulator: this.conditions }];
    if (opticsKey(settings) !== old.key) {
      this.optics = await buildOptics(settings, this.turbulence, this.engine);
      await Promise.all([old.sense.release(), old.image.release()]);
    }
    if (changes.skyName === undefined) return;
    this.turbulence.restart(new Random(seed, `sky/${changes.skyName}`));
    this.noise = new Random(seed, `noise/${changes.skyName}`);
    this.vibrations = new Vibrations(new Random(seed, `vibrations/${changes.skyName}`));
  }

  /** The sky moves on by one frame, but only while it is being watched. */
  async expose(command: Float32Array): Promise<Exposure> {
    const { source, sky, vibrations, sensor, imageEveryFrames } = this.conditions;
    const seconds = 1 / this.settings.bench.frameRateHz;
    const telescope = new Float32Array(1 + vibrations.length);
    if (source === 'sky') {
      await this.turbulence.advance(seconds, sky);
      telescope.set([1, ...this.vibrations.advance(seconds, vibrations)]);
    } else {
      this.turbulence.hide();
    }
    const inputs = { ...this.turbulence.arrays, telescope, command };
    const { pixels, strehl } = await this.senseUnlessStill(inputs);
    if (sensor.kind !== 'ideal') detect(pixels, this.photonsPerS() * seconds, seconds, sensor, this.noise);
    this.misread(pixels);
    if (imageEveryFrames === 0 || ++this.framesSinceImage < imageEveryFrames) return { pixels, strehl: strehl[0] };
    this.framesSinceImage = 0;
    return { pixels, strehl: strehl[0], ...(await this.optics.image.run(inputs)) };
  }

  /** On the lamp only the mirror moves, and through most of a bootstrap it does not. That leaves the cores to the trainer. */
  private async senseUnlessStill(inputs: Arrays<ExposureInput>): Promise<Arrays<'pixels' | 'strehl'>> {
    const { sense } = this.optics;
    if (this.conditions.source === 'sky') return sense.run(inputs);
    const { command } = inputs;
    // Running a program lets messages in. Otherwise this must.
    if (this.still?.command.every((value, cell) => value === command[cell])) await yieldToEvents();
    else this.still = { command: command.slice(), ...(await sense.run(inputs)) };
    return { pixels: this.still.pixels.slice(), strehl: this.still.strehl };
  }

  private misread(pixels: Float32Array): void {
    const { fault } = this.conditions;
    if (fault === 'nan-pixel') pixels[pixels.length >> 1] = NaN;
    if (fault === 'camera-freezes' && this.lastPixels) pixels.set(this.lastPixels);
    this.lastPixels = pixels;
  }

  private photonsPerS(): number {
    const { source, sky, internalMagnitude, fault, sensor } = this.conditions;
    if (source === 'dark' || fault === 'no-light') return 0;

    return sensor.zeroPoint * 10 ** (-0.4 * (source === 'sky' ? sky.magnitude : internalMagnitude)) * this.areaM2;
  }
}
