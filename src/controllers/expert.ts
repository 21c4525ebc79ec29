import type { Controller } from './controller.js';

/** Eq. 7 and 9. It needs no sensor: `turbulence` gives what the mirror itself played in this exposure. */
export function expert(
  gain: number,
  leak: number,
  turbulence: () => Float32Array,
  correction: Float32Array,
): Controller {
  const action = new Float32Array(correction.length);
  return {
    name: 'expert',
    leak,
    act() {
      const seen = turbulence();
      for (let cell = 0; cell < action.length; cell++) action[cell] = -gain * (seen[cell] + correction[cell]);
      return action;
    },
  };
}
