// Frozen-flow layers blown across an aperture, and a part that boils.
// Whole pixels of travel are extruded; the rest is interpolated.
import * as tf from '@tensorflow/tfjs';
import { type Arrays, mapValues, type Random, type Shape, sizeOf } from '../compute/index.js';
import { Boiling } from './boiling.js';
import { lanczos } from './geometry.js';
import { extrusionRule, type ExtrusionRule, PhaseScreen, wrap } from './phase-screen.js';
import type { Weather } from './settings.js';
import { R0_WAVELENGTH_NM } from './von-karman.js';

// Bilinear interpolation would erase a quarter of the mirror's fitting error and flatter every Strehl ratio.
const TAPS = 8;

export type AtmosphereInput = 'screens' | 'rowSampling' | 'columnSampling' | 'boiling';

export interface AtmosphereGrid {
  pixels: number;
  diameterM: number;
  outerScaleM: number;
  layerCount: number;
  /** Without it, any `boilingShare` must be zero. */
  boils?: boolean;
}

/** Lanczos weights for a point `fraction` past the middle tap. */
function interpolationWeights(fraction: number, gain: number): number[] {
  const weights: number[] = [];
  let total = 0;
  for (let tap = 0; tap < TAPS; tap++) {
    const distance = tap - (TAPS / 2 - 1) - fraction;
    weights.push(lanczos(distance, TAPS / 2));
    total += weights[tap];
  }
  return weights.map((weight) => (gain * weight) / total);
}

export class Atmosphere {
  readonly shapes: Record<AtmosphereInput, Shape>;
  readonly arrays: Arrays<AtmosphereInput>;
  private readonly rule: ExtrusionRule;
  private readonly boiling: Boiling | undefined;
  private layers: { screen: PhaseScreen; y: number; x: number }[] = [];

  constructor(
    private readonly grid: AtmosphereGrid,
    random: Random,
  ) {
    const { pixels, layerCount } = grid;
    const size = pixels + TAPS;
    this.rule = extrusionRule(size, grid.diameterM / pixels, grid.outerScaleM);
    this.boiling = grid.boils ? new Boiling(grid, random) : undefined;
    this.shapes = {
      boiling: this.boiling?.shape ?? [1, 1],
      screens: [layerCount, size, size],
      rowSampling: [pixels, layerCount * size],
      columnSampling: [layerCount, size, pixels],
    };
    this.arrays = mapValues(this.shapes, (shape) => new Float32Array(sizeOf(shape)));
    if (this.boiling) this.arrays.boiling = this.boiling.heights;
    this.restart(random);
  }

  /** Wavefront path in nm, [pixels, pixels], from `arrays`. */
  path({ screens, rowSampling, columnSampling, boiling }: Record<AtmosphereInput, tf.Tensor>): tf.Tensor {
    // With the layers stacked, the second product also sums them.
    const blown = tf.matMul(rowSampling, tf.reshape(tf.matMul(screens, columnSampling), [rowSampling.shape[1]!, -1]));
    return this.boiling ? tf.add(blown, this.boiling.path(boiling)) : blown;
  }

  /** Draws a new sky that owes nothing to the last. */
  restart(random: Random): void {
    const area = this.rule.size ** 2;
    this.layers = Array.from({ length: this.grid.layerCount }, (_, layer) => {
      const values = this.arrays.screens.subarray(layer * area, (layer + 1) * area);
      return { screen: new PhaseScreen(this.rule, values, random), y: 0, x: 0 };
    });
    this.boiling?.restart(random);
  }

  /** Until the next `advance`, the path is zero. */
  hide(): void {
    this.arrays.rowSampling.fill(0);
    this.arrays.boiling.fill(0);
  }

  advance(seconds: number, weather: Weather): void {
    const { pixels, diameterM } = this.grid;
    const totalWeight = weather.layers.reduce((sum, { weight }) => sum + weight, 0);
    const moment = weather.layers.reduce((sum, layer) => sum + layer.weight * layer.relativeSpeed ** (5 / 3), 0);
    const pixelsPerUnitSpeed = (weather.windMPerS * seconds * (pixels / diameterM)) / (moment / totalWeight) ** (3 / 5);
    const nmPerUnit =
      (Math.sqrt(1 - weather.boilingShare) * weather.r0M ** (-5 / 6) * R0_WAVELENGTH_NM) / (2 * Math.PI);

    this.hide();
    this.boiling?.advance(seconds, weather);
    this.arrays.columnSampling.fill(0);
    weather.layers.forEach(({ weight, relativeSpeed, directionOffsetDeg }, index) => {
      const layer = this.layers[index];
      const angle = ((weather.windDirectionDeg + directionOffsetDeg) * Math.PI) / 180;
      // The pattern moves with the wind, so the aperture moves against it.
      layer.y -= relativeSpeed * pixelsPerUnitSpeed * Math.sin(angle);
      layer.x -= relativeSpeed * pixelsPerUnitSpeed * Math.cos(angle);
      layer.screen.moveTo(Math.floor(layer.y), Math.floor(layer.x));
      this.sample('rowSampling', index, layer.y, nmPerUnit * Math.sqrt(weight / totalWeight));
      this.sample('columnSampling', index, layer.x, 1);
    });
  }

  private sample(name: 'rowSampling' | 'columnSampling', layer: number, position: number, gain: number): void {
    const { pixels, layerCount } = this.grid;
    const { size } = this.rule;
    const matrix = this.arrays[name];
    const [layerStride, pixelStride, screenStride] =
      name === 'rowSampling' ? [size, layerCount * size, 1] : [size * pixels, 1, pixels];
    const weights = interpolationWeights(position - Math.floor(position), gain);
    const first = wrap(Math.floor(position), size);
    for (let pixel = 0; pixel < pixels; pixel++) {
      const start = layer * layerStride + pixel * pixelStride;
      for (let tap = 0; tap < TAPS; tap++) matrix[start + ((first + pixel + tap) % size) * screenStride] = weights[tap];
    }
  }
}
