import type { Controller } from './controller.js';

/** Holds each shape for `framesEach` frames that the loop handled, so that a missed frame loses no poke. */
export function pokes(shapes: Float32Array[], framesEach: number): Controller {
  let handled = 0;
  return { name: 'pokes', leak: 0, act: () => shapes[Math.floor(handled++ / framesEach)] };
}
