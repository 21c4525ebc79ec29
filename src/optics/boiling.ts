// Turbulence that changes in place: standing waves whose heights wander. Each changes as fast as it would if the
// wind blew it along, but in no direction, so nothing upwind foretells it.
import * as tf from '@tensorflow/tfjs';
import type { Random } from '../compute/index.js';
import type { AtmosphereGrid } from './atmosphere.js';
import { separableSurface } from './geometry.js';
import type { Weather } from './settings.js';
import { phaseSpectrum, R0_WAVELENGTH_NM } from './von-karman.js';

// Bands of spatial frequency widen by this factor, until they are one cycle across the pupil wide.
const BAND_GROWTH = 1.5;

function bandEdges({ pixels, diameterM, outerScaleM }: AtmosphereGrid): number[] {
  const edges = [0, 0.5 / Math.max(outerScaleM, diameterM)];
  while (edges.at(-1)! < pixels / 2 / diameterM)
    edges.push(Math.min(BAND_GROWTH * edges.at(-1)!, edges.at(-1)! + 1 / diameterM));
  return edges;
}

export class Boiling {
  /** In nm: of a cosine and a sine along y for each band, times the same along x. */
  readonly heights: Float32Array;
  readonly shape: number[];
  /** Cycles per metre of each of those along one axis. */
  private readonly frequencies: number[];
  private readonly rmsRadians: Float32Array;
  /** Two filters in series, because one would make the wavefront rough in time. Both have unit variance. */
  private readonly driving: Float32Array;
  private readonly driven: Float32Array;
  private steps = { metres: NaN, kept: new Float32Array(), passed: new Float32Array(), fresh: new Float32Array() };

  constructor(
    private readonly grid: AtmosphereGrid,
    private random: Random,
  ) {
    const edges = bandEdges(grid);
    const bands = edges.slice(1).flatMap((high, band) => Array.from({ length: 2 }, () => [edges[band], high]));
    this.frequencies = bands.map(([low, high]) => (low + high) / 2);
    this.shape = [bands.length, bands.length];
    // Each band stands for the four quadrants of the plane of frequencies.
    const areas = bands.flatMap(([low, high]) => bands.map(([left, right]) => 4 * (high - low) * (right - left)));
    this.rmsRadians = this.eachWave((frequency, wave) =>
      Math.sqrt(areas[wave] * phaseSpectrum(frequency, grid.outerScaleM)),
    );
    [this.heights, this.driving, this.driven] = [0, 1, 2].map(() => new Float32Array(areas.length));
    this.restart(random);
  }

  path(heights: tf.Tensor): tf.Tensor {
    const { pixels, diameterM } = this.grid;
    const waves = Array.from({ length: pixels }, (_, pixel) =>
      this.frequencies.map((frequency, wave) =>
        (wave % 2 ? Math.sin : Math.cos)((2 * Math.PI * frequency * diameterM * pixel) / pixels),
      ),
    );
    return separableSurface(heights, tf.tensor(waves));
  }

  restart(random: Random): void {
    this.random = random;
    this.driving.set(random.normals(this.driving.length));
    this.driven.set(this.driving.map((value) => Math.SQRT1_2 * (value + random.normal())));
  }

  advance(seconds: number, { windMPerS, r0M, boilingShare }: Weather): void {
    const { heights, driving, driven, rmsRadians, random } = this;
    const { kept, passed, fresh } = this.stepsFor(windMPerS * seconds);
    const nmPerRadian = (Math.sqrt(boilingShare) * r0M ** (-5 / 6) * R0_WAVELENGTH_NM) / (2 * Math.PI);
    for (let wave = 0; wave < heights.length; wave++) {
      // The filters make Gaussian heights of uniform draws, which cost a fifth as much.
      driving[wave] = kept[wave] * driving[wave] + fresh[wave] * random.uniform(-1, 1);
      driven[wave] = kept[wave] * driven[wave] + passed[wave] * driving[wave];
      heights[wave] = nmPerRadian * rmsRadians[wave] * driven[wave];
    }
  }

  private stepsFor(metres: number): Boiling['steps'] {
    if (metres === this.steps.metres) return this.steps;
    // In frozen flow, the rms over directions of a wave's angular frequency.
    const kept = this.eachWave((frequency) => Math.exp(-Math.SQRT2 * Math.PI * frequency * metres));
    const passed = kept.map((share) => (1 - share ** 2) / Math.sqrt(1 + share ** 2));
    return (this.steps = { metres, kept, passed, fresh: kept.map((share) => Math.sqrt(3 * (1 - share ** 2))) });
  }

  private eachWave(value: (frequency: number, wave: number) => number): Float32Array<ArrayBuffer> {
    const { frequencies } = this;
    return Float32Array.from(
      frequencies.flatMap((y) => frequencies.map((x) => Math.hypot(y, x))),
      value,
    );
  }
}
