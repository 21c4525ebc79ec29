// The bootstrap's expert (Eq. 7 and 9). It needs no sensor: it knows what the mirror itself played in this exposure.
import { defineController } from './controller.js';

export const expert = defineController({
  isScripted: true,
  create({ gain, leak }: { gain: number; leak: number }, _, loop) {
    const { bench, correction } = loop;
    const action = new Float32Array(correction.length);
    return {
      leak,
      act() {
        const seen = loop.turbulence(bench.delayFrames);
        for (let cell = 0; cell < action.length; cell++) action[cell] = -gain * (seen[cell] + correction[cell]);
        return action;
      },
    };
  },
});
