// Holds each shape for `framesEach` frames that the loop handled, so that a missed frame loses no poke.
import { defineController } from './controller.js';

export const pokes = defineController({
  isScripted: true,
  create({ shapes, framesEach }: { shapes: Float32Array[]; framesEach: number }) {
    let handled = 0;
    return { leak: 0, isOpenLoop: true, act: () => shapes[Math.floor(handled++ / framesEach)] };
  },
});
