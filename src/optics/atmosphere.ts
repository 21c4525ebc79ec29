// Frozen-flow layers blown across an aperture, and a part that boils.
// Whole pixels of travel are extruded; the rest is interpolated.
import * as tf from '@tensorflow/tfjs';
import { type Arrays, gatherRows, mapValues, type Random, type Shape, sizeOf } from '../compute/index.js';
import { Boiling } from './boiling.js';
import { lanczos } from './geometry.js';
import { extrusionRule, type ExtrusionRule, PhaseScreen } from './phase-screen.js';
import type { Weather } from './settings.js';
import { R0_WAVELENGTH_NM } from './von-karman.js';

// Bilinear interpolation would erase a quarter of the mirror's fitting error and flatter every Strehl ratio.
const TAPS = 8;
// Lines are interpolated a strip at a time, since a matrix for the whole screen would hold little but zeros.
const STRIP = 16;
const WINDOW = STRIP + TAPS - 1;

export type AtmosphereInput = 'screens' | 'alongX' | 'alongY' | 'boiling';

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
  private readonly strips: number;
  private layers: { screen: PhaseScreen; y: number; x: number }[] = [];

  constructor(
    readonly grid: AtmosphereGrid,
    random: Random,
  ) {
    const { pixels, layerCount } = grid;
    const size = pixels + TAPS;
    this.rule = extrusionRule(size, grid.diameterM / pixels, grid.outerScaleM);
    this.boiling = grid.boils ? new Boiling(grid, random) : undefined;
    this.strips = Math.ceil(pixels / STRIP);
    this.shapes = {
      boiling: this.boiling?.shape ?? [1, 1],
      screens: [layerCount, size, size],
      alongX: [layerCount * this.strips, STRIP, WINDOW],
      alongY: [STRIP, WINDOW * layerCount],
    };
    this.arrays = mapValues(this.shapes, (shape) => new Float32Array(sizeOf(shape)));
    if (this.boiling) this.arrays.boiling = this.boiling.heights;
    this.restart(random);
  }

  /** Wavefront path in nm, [pixels, pixels], from `arrays`. */
  path({ screens, alongX, alongY, boiling }: Record<AtmosphereInput, tf.Tensor>): tf.Tensor {
    const [{ pixels, layerCount }, { size }, { strips }] = [this.grid, this.rule, this];
    // Whatever the last strip has beyond the aperture is cropped.
    const lines = Array.from({ length: strips * WINDOW }, (_, line) =>
      Math.min(size - 1, Math.floor(line / WINDOW) * STRIP + (line % WINDOW)),
    );
    const ofEachLayer = this.layers.flatMap((_, layer) => lines.map((line) => layer * size + line));
    const columns = tf.reshape(gatherRows(tf.reshape(screens, [-1, size]), ofEachLayer), [-1, WINDOW, size]);
    const turned = tf.transpose(tf.reshape(tf.matMul(alongX, columns), [-1, size]));
    // With the layers interleaved, the second product also sums them.
    const rows = tf.reshape(gatherRows(turned, lines), [strips, WINDOW * layerCount, -1]);
    const blown = tf.slice(tf.reshape(tf.matMul(alongY, rows), [strips * STRIP, -1]), [0, 0], [pixels, pixels]);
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
    this.arrays.alongY.fill(0);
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
    weather.layers.forEach(({ weight, relativeSpeed, directionOffsetDeg }, index) => {
      const layer = this.layers[index];
      const angle = ((weather.windDirectionDeg + directionOffsetDeg) * Math.PI) / 180;
      // The pattern moves with the wind, so the aperture moves against it.
      layer.y -= relativeSpeed * pixelsPerUnitSpeed * Math.sin(angle);
      layer.x -= relativeSpeed * pixelsPerUnitSpeed * Math.cos(angle);
      layer.screen.moveTo(Math.floor(layer.y), Math.floor(layer.x));
      this.sample(index, nmPerUnit * Math.sqrt(weight / totalWeight));
    });
  }

  private sample(layer: number, gain: number): void {
    const [{ y, x }, { layerCount }, { strips }] = [this.layers[layer], this.grid, this];
    const { alongX, alongY } = this.arrays;
    const [down, across] = [interpolationWeights(y - Math.floor(y), gain), interpolationWeights(x - Math.floor(x), 1)];
    const area = STRIP * WINDOW;
    const first = layer * strips * area;
    for (let line = 0; line < STRIP; line++) {
      for (let tap = 0; tap < TAPS; tap++) {
        const cell = line * WINDOW + line + tap;
        alongX[first + cell] = across[tap];
        alongY[cell * layerCount + layer] = down[tap];
      }
    }
    for (let strip = 1; strip < strips; strip++) alongX.copyWithin(first + strip * area, first, first + area);
  }
}
