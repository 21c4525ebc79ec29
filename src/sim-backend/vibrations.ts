// The telescope's vibration lines: sinusoids whose phases wander, which gives each a Lorentzian profile.
import type { Random } from '../compute/index.js';
import type { SimulatorSettings } from './settings.js';

export class Vibrations {
  private readonly phases: number[] = [];

  constructor(private readonly random: Random) {}

  /** The height of each line's mode in nm, a moment later. */
  advance(seconds: number, lines: SimulatorSettings['vibrations']): number[] {
    const { phases, random } = this;
    return lines.map(({ frequencyHz, widthHz, rmsNm }, line) => {
      phases[line] ??= random.uniform(0, 2 * Math.PI);
      phases[line] +=
        2 * Math.PI * frequencyHz * seconds + Math.sqrt(2 * Math.PI * widthHz * seconds) * random.normal();
      return Math.SQRT2 * rmsNm * Math.sin(phases[line]);
    });
  }
}
