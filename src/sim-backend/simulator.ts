// The simulated bench's state from one exposure to the next. It has no clock and no threads.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { type Arrays, Engine, type Executable, Random, toFloat32 } from '../compute/index.js';
import type { Source } from '../hal/index.js';
import { Atmosphere, influenceProfiles } from '../optics/index.js';
import { describeSimulatedBench } from './description.js';
import { detect } from './detector.js';
import { type ExposureInput, exposurePrograms } from './exposure.js';
import type { SimulatedBenchSettings, SimulatorSettings, Sky } from './settings.js';

export interface Conditions {
  source: Source;
  internalMagnitude: number;
  /** Names a sky. The same name and seed give the same turbulence and noise, whatever came before. */
  skyName: string;
  sky: Sky;
  fault: SimulatorSettings['fault'];
  mirrorShiftPitches: [y: number, x: number];
  /** Science images cost as much as the sensor, so they are made of every so many frames, or of none for 0. */
  imageEveryFrames: number;
}

export interface Exposure {
  pixels: Float32Array;
  strehl: number;
  images?: Float32Array;
}

export class Simulator {
  private conditions: Conditions;
  private noise: Random;
  private profiles: Arrays<'profilesY' | 'profilesX'>;
  private framesSinceImage = 0;
  private still: Arrays<'command' | 'pixels' | 'strehl'> | undefined;
  private lastPixels: Float32Array | undefined;

  private constructor(
    readonly settings: SimulatedBenchSettings,
    private readonly atmosphere: Atmosphere,
    private readonly sense: Executable<ExposureInput, 'pixels' | 'strehl'>,
    private readonly image: Executable<ExposureInput, 'images'>,
  ) {
    const { sky, fault, mirrorShiftPitches } = settings.simulator;
    this.conditions = {
      source: 'internal',
      internalMagnitude: 0,
      skyName: '',
      sky,
      fault,
      mirrorShiftPitches,
      imageEveryFrames: 0,
    };
    this.noise = new Random(settings.seed, 'noise/');
    this.profiles = this.shiftedProfiles();
  }

  static async create(settings: SimulatedBenchSettings): Promise<Simulator> {
    const { pupilPixels, sky } = settings.simulator;
    const grid = {
      pixels: pupilPixels,
      diameterM: settings.bench.diameterM,
      outerScaleM: sky.outerScaleM,
      layerCount: sky.layers.length,
    };
    const atmosphere = new Atmosphere(grid, new Random(settings.seed, 'sky/'));
    const engine = new Engine(settings.simulator.engine);
    const { sense, image } = exposurePrograms(settings, atmosphere.shapes);
    return new Simulator(settings, atmosphere, await engine.compile(sense), await engine.compile(image));
  }

  get fault(): Conditions['fault'] {
    return this.conditions.fault;
  }

  change(changes: Partial<Conditions>): void {
    this.conditions = { ...this.conditions, ...changes };
    this.still = undefined;
    if (changes.mirrorShiftPitches) this.profiles = this.shiftedProfiles();
    if (changes.skyName === undefined) return;
    this.atmosphere.restart(new Random(this.settings.seed, `sky/${changes.skyName}`));
    this.noise = new Random(this.settings.seed, `noise/${changes.skyName}`);
  }

  /** The sky moves on by one frame, but only while it is being watched. */
  async expose(command: Float32Array): Promise<Exposure> {
    const { bench, simulator } = this.settings;
    if (this.conditions.source === 'sky') this.atmosphere.advance(1 / bench.frameRateHz, this.conditions.sky);
    else this.atmosphere.hide();
    const inputs = { ...this.atmosphere.arrays, ...this.profiles, command };
    const { pixels, strehl } = await this.senseUnlessStill(inputs);
    if (simulator.sensor.kind !== 'ideal') detect(pixels, this.photonsPerFrame(), simulator.sensor, this.noise);
    this.misread(pixels);
    const { imageEveryFrames } = this.conditions;
    if (imageEveryFrames === 0 || ++this.framesSinceImage < imageEveryFrames) return { pixels, strehl: strehl[0] };
    this.framesSinceImage = 0;
    return { pixels, strehl: strehl[0], ...(await this.image.run(inputs)) };
  }

  /** On the lamp only the mirror moves, and through most of a bootstrap it does not. That leaves the cores to the trainer. */
  private async senseUnlessStill(inputs: Arrays<ExposureInput>): Promise<Arrays<'pixels' | 'strehl'>> {
    if (this.conditions.source === 'sky') return this.sense.run(inputs);
    const { command } = inputs;
    // Running a program lets messages in. Otherwise this must.
    if (this.still?.command.every((value, cell) => value === command[cell])) await yieldToEvents();
    else this.still = { command: command.slice(), ...(await this.sense.run(inputs)) };
    return { pixels: this.still.pixels.slice(), strehl: this.still.strehl };
  }

  private misread(pixels: Float32Array): void {
    if (this.fault === 'nan-pixel') pixels[pixels.length >> 1] = NaN;
    if (this.fault === 'camera-freezes' && this.lastPixels) pixels.set(this.lastPixels);
    this.lastPixels = pixels;
  }

  private shiftedProfiles(): Arrays<'profilesY' | 'profilesX'> {
    const { geometry } = describeSimulatedBench(this.settings).mirror;
    const [profilesY, profilesX] = this.conditions.mirrorShiftPitches.map((shift) =>
      toFloat32(influenceProfiles(geometry, this.settings.simulator.pupilPixels, shift)),
    );
    return { profilesY, profilesX };
  }

  private photonsPerFrame(): number {
    const { source, sky, internalMagnitude } = this.conditions;
    if (source === 'dark' || this.fault === 'no-light') return 0;
    const { diameterM, obstruction, frameRateHz } = this.settings.bench;
    const areaM2 = (Math.PI / 4) * diameterM ** 2 * (1 - obstruction ** 2);
    const magnitude = source === 'sky' ? sky.magnitude : internalMagnitude;
    return (this.settings.simulator.sensor.zeroPoint * 10 ** (-0.4 * magnitude) * areaM2) / frameRateHz;
  }
}
