// The simulated bench's state from one exposure to the next. It has no clock and no threads.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { type Arrays, Engine, type Executable, Random } from '../compute/index.js';
import type { Source } from '../hal/index.js';
import { Turbulence } from '../optics/index.js';
import { detect } from './detector.js';
import { exposurePrograms } from './exposure.js';
import { type ExposureInput, opticsKey } from './light-path.js';
import type { SensorSettings, SimulatedBenchSettings, SimulatorSettings } from './settings.js';
import { collectingAreaM2, lampPupil, telescopePupil } from './telescope.js';
import { vibratingModes, Vibrations } from './vibrations.js';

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
  sense: Executable<ExposureInput, 'pixels' | 'strehl'>;
  image: Executable<ExposureInput, 'images'>;
}

/** The sky of these settings. */
export function createTurbulence(
  { seed, bench, firstStage, simulator }: SimulatedBenchSettings,
  engine: Engine,
): Promise<Turbulence> {
  const { outerScaleM, layers, boilingShare } = simulator.sky;
  const grid = { pixels: simulator.pupilPixels, diameterM: bench.diameterM, outerScaleM, layerCount: layers.length };
  return Turbulence.create({ ...grid, boils: boilingShare > 0 }, firstStage, engine, new Random(seed, 'sky/'));
}

export const photonsPerS = ({ zeroPoint }: SensorSettings, magnitude: number, areaM2: number): number =>
  zeroPoint * 10 ** (-0.4 * magnitude) * areaM2;

export class Simulator {
  conditions: Conditions;
  private readonly areasM2: Record<'sky' | 'lamp', number>;
  /** By key. The lamp and the sky share theirs where they are alike. */
  private built = new Map<string, Optics>();
  private optics!: Optics;
  private noise: Random;
  private vibrations: Vibrations;
  private framesSinceImage = 0;
  private still: Arrays<'command' | 'pixels' | 'strehl'> | undefined;
  private lastPixels: Float32Array | undefined;

  private constructor(
    private readonly settings: SimulatedBenchSettings,
    private readonly turbulence: Turbulence,
    private readonly engine: Engine,
  ) {
    this.conditions = {
      ...settings.simulator,
      source: 'internal',
      internalMagnitude: 0,
      skyName: '',
      imageEveryFrames: 0,
    };
    const [sky, lamp] = [telescopePupil, lampPupil].map((pupilOf) => collectingAreaM2(settings, pupilOf(settings)));
    this.areasM2 = { sky, lamp };
    this.noise = new Random(settings.seed, 'noise/');
    this.vibrations = new Vibrations(new Random(settings.seed, 'vibrations/'));
  }

  static async create(settings: SimulatedBenchSettings): Promise<Simulator> {
    const engine = new Engine(settings.simulator.engine);
    const simulator = new Simulator(settings, await createTurbulence(settings, engine), engine);
    await simulator.buildOptics();
    return simulator;
  }

  /** A change of the optics builds their programs anew, which holds up one frame. */
  async change(changes: Partial<Conditions>): Promise<void> {
    const { seed } = this.settings;
    this.conditions = { ...this.conditions, ...changes };
    this.still = undefined;
    await this.buildOptics();
    if (changes.skyName === undefined) return;
    this.turbulence.restart(new Random(seed, `sky/${changes.skyName}`));
    this.noise = new Random(seed, `noise/${changes.skyName}`);
    this.vibrations = new Vibrations(new Random(seed, `vibrations/${changes.skyName}`));
  }

  /** The sky moves on by one frame, but only while it is being watched. */
  async expose(command: Float32Array): Promise<Exposure> {
    const { source, sky, sensor, imageEveryFrames } = this.conditions;
    const seconds = 1 / this.settings.bench.frameRateHz;
    const telescope = new Float32Array(1 + vibratingModes(this.conditions).length);
    if (source === 'sky') {
      await this.turbulence.advance(seconds, sky);
      telescope.set([1, ...this.vibrations.advance(seconds, this.conditions)]);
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

  /** For both sources at once, so that switching the light holds up no frame. */
  private async buildOptics(): Promise<void> {
    const { built: old, engine } = this;
    const settings = { ...this.settings, simulator: this.conditions };
    this.built = new Map();
    for (const isOnSky of [false, true]) {
      const key = opticsKey(settings, isOnSky);
      const compile = async (): Promise<Optics> => {
        const { sense, image } = await exposurePrograms(settings, this.turbulence, isOnSky, engine);
        return { sense: await engine.compile(sense), image: await engine.compile(image) };
      };
      this.built.set(key, this.built.get(key) ?? old.get(key) ?? (await compile()));
    }
    this.optics = this.built.get(opticsKey(settings, this.conditions.source === 'sky'))!;
    for (const [key, { sense, image }] of old)
      if (!this.built.has(key)) await Promise.all([sense.release(), image.release()]);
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
    const { source, sky, internalMagnitude, lamp, fault, sensor } = this.conditions;
    if (source === 'dark' || fault === 'no-light') return 0;
    return source === 'sky'
      ? photonsPerS(sensor, sky.magnitude, this.areasM2.sky)
      : photonsPerS(sensor, lamp.magnitude ?? internalMagnitude, this.areasM2.lamp);
  }
}
