import * as tf from '@tensorflow/tfjs';
import { expect, it } from 'vitest';
import { relativeError, runOnce } from '../../../tests/support/numbers.js';
import { defineProgram, dot, mixRows, Random } from '../../compute/index.js';
import { eachPart, type Field, intensityOf } from '../field.js';
import { lightPointByPoint, mirroredLight } from './modulation.js';
import { type Layout, Propagator } from './propagator.js';

function layoutOf(pupilPixels: number, size: number, apart: number, margin: number): Layout {
  const starts = [-1, 1].map((side) => (size - pupilPixels + side * apart) / 2);
  const readOut = Array.from({ length: size }, (_, sample) => sample).filter((sample) =>
    starts.some((start) => sample >= start - margin && sample < start + pupilPixels + margin),
  );
  return { size, pupilPixels, starts, readOut };
}

const random = new Random(1);
const shapesOf = (pixels: number) => ({ real: [pixels, pixels], imaginary: [pixels, pixels] });
const noise = (pixels: number) => ({ real: random.normals(pixels ** 2), imaginary: random.normals(pixels ** 2) });

it.each([
  ['32 points', layoutOf(64, 256, 128, 4), 3, 32],
  ['points that miss the y axis', layoutOf(32, 128, 64, 2), 3, 18],
  ['four points', layoutOf(32, 128, 64, 2), 0.5, 4],
  ['the widest circle', layoutOf(24, 96, 48, 2), 6, 32],
  ['images that touch', layoutOf(24, 48, 24, 24), 2, 12],
  ['images two samples apart', layoutOf(24, 96, 26, 96), 2, 12],
  ['an odd number of pixels', layoutOf(21, 84, 21, 3), 2, 12],
])('gives from one propagation the light of %s', async (_, layout, modulation, count) => {
  const { pupilPixels } = layout;
  const circle = { radius: (2 * Math.PI * modulation) / pupilPixels, count };
  const propagator = new Propagator(layout, true);
  const program = defineProgram(shapesOf(pupilPixels), (field) => ({
    mirrored: mirroredLight(propagator, circle)(field),
    plain: lightPointByPoint(propagator, circle)(field),
  }));
  const { mirrored, plain } = await runOnce(program, noise(pupilPixels));
  expect(relativeError(mirrored, plain)).toBeLessThan(2e-6);
});

it('gives the same light when the two images of a large pupil share a product', async () => {
  const propagator = new Propagator(layoutOf(128, 410, 192, 4), false);
  const side = propagator.samples.length;
  const program = defineProgram(shapesOf(128), (field) => {
    // A further row rules the sharing out.
    const direct = propagator.through([propagator.hilbert[0]])(field);
    return {
      shared: intensityOf(propagator.through()(field)),
      direct: intensityOf(eachPart(direct, (part) => tf.slice(part, [0, 0], [side, side]))),
    };
  });
  const { shared, direct } = await runOnce(program, noise(128));
  expect(relativeError(shared, direct)).toBeLessThan(2e-6);
});

it.each([
  ['a modulated pyramid', layoutOf(32, 128, 64, 2), mirroredLight, { radius: 0.4, count: 12 }],
  ['a large one', layoutOf(120, 480, 240, 2), lightPointByPoint, { radius: 0, count: 1 }],
])('has the gradient of %s', async (_, layout, lightOf, circle) => {
  const [propagator, pixels] = [new Propagator(layout, true), layout.pupilPixels];
  const side = propagator.samples.length;
  const weights = random.normals(side ** 2);
  const program = defineProgram(shapesOf(pixels), ({ real, imaginary }: Field) => {
    const light = lightOf(propagator, circle);
    const loss = (part: tf.Tensor): tf.Tensor =>
      tf.sum(tf.mul(light({ real: part, imaginary }), tf.tensor(weights, [side, side])));
    return { loss: loss(real), gradient: tf.grad(loss)(real, tf.scalar(1)) };
  });
  const field = noise(pixels);
  const { gradient } = await runOnce(program, field);
  const step = mixRows([gradient, random.normals(pixels ** 2)], [Math.sqrt(pixels ** 2 / dot(gradient, gradient)), 1]);
  const lossAt = async (sign: number): Promise<number> =>
    (await runOnce(program, { ...field, real: mixRows([field.real, step], [1, sign]) })).loss[0];
  // The loss is quadratic, so a central difference is exact.
  expect(((await lossAt(1)) - (await lossAt(-1))) / 2 / dot(gradient, step)).toBeCloseTo(1, 3);
});
