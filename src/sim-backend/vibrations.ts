// The telescope's vibrations: lines, which are sinusoids whose phases wander and so have Lorentzian profiles,
// and a recording of tip and tilt.
import type { Random } from '../compute/index.js';
import { recordedVibration } from './maps.js';
import type { SimulatorSettings } from './settings.js';

type Settings = Pick<SimulatorSettings, 'vibrations' | 'vibrationFile'>;

/** The Noll mode of each height that `Vibrations` gives. */
export const vibratingModes = ({ vibrations, vibrationFile }: Settings): number[] => [
  ...vibrations.map(({ noll }) => noll),
  ...(vibrationFile ? [2, 3] : []),
];

export class Vibrations {
  private readonly phases: number[] = [];
  private recording: { heights: Float32Array; frame: number } | undefined;

  constructor(private readonly random: Random) {}

  /** The height of each mode in nm, a frame later. */
  advance(seconds: number, { vibrations, vibrationFile }: Settings): number[] {
    const { phases, random } = this;
    const lines = vibrations.map(({ frequencyHz, widthHz, rmsNm }, line) => {
      phases[line] ??= random.uniform(0, 2 * Math.PI);
      phases[line] +=
        2 * Math.PI * frequencyHz * seconds + Math.sqrt(2 * Math.PI * widthHz * seconds) * random.normal();
      return Math.SQRT2 * rmsNm * Math.sin(phases[line]);
    });
    return vibrationFile ? [...lines, ...this.nextRecorded(vibrationFile)] : lines;
  }

  /** It plays forwards and then backwards, so that its ends make no step. */
  private nextRecorded(path: string): Float32Array {
    const recording = (this.recording ??= { heights: recordedVibration(path), frame: 0 });
    const last = recording.heights.length / 2 - 1;
    const row = last - Math.abs((recording.frame++ % (2 * last)) - last);
    return recording.heights.subarray(2 * row, 2 * row + 2);
  }
}
