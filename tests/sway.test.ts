// The sway's reading of the gain, on a loop of one mode for which the right answer is known.
import { expect, it } from 'vitest';
import { mean } from '../src/compute/index.js';
import { SwayResponse } from '../src/diagnostics/index.js';
import { createTelemetry, swayPhase, Telemetry } from '../src/rtc/index.js';
import { bench, CELLS } from './support/tiny.js';

const [FRAMES, REVIEWED_EVERY] = [12_000, 200];

/** The gain that is found where the dither shows `ditherGain`, under an integrator. */
function gainFound(
  gainAt: (frame: number) => number,
  ditherGain: number,
  { delay = 1, loopGain = 0.3, vibration = 0 } = {},
): number {
  const telemetry = new Telemetry(createTelemetry(bench, 1000));
  const mode = new Float32Array(CELLS).with(0, 1);
  const basis = { count: 1, actuatorsAcross: Math.sqrt(CELLS), commands: mode, analysers: mode };
  const response = new SwayResponse(telemetry, basis, Float32Array.of(0.03));
  const [record, commands, found]: [ReturnType<Telemetry['blank']>, number[], number[]] = [telemetry.blank(), [], []];
  for (let frame = 0, correction = 0; frame < FRAMES; frame++) {
    const turbulence = 0.5 * Math.sin(frame / 90) + vibration * Math.cos(swayPhase(frame));
    record.coefficients[0] = -gainAt(frame) * (turbulence + (commands[frame - delay] ?? 0));
    correction += loopGain * record.coefficients[0];
    record.command[0] = commands[frame] = correction + 0.01 * Math.sin(swayPhase(frame));
    telemetry.write(Object.assign(record, { frame, streak: frame + 1, dither: 1 }));
    if ((frame + 1) % REVIEWED_EVERY === 0) found.push(response.trim(Float32Array.of(ditherGain))[0]);
  }
  return mean(found.slice(-10));
}

it.each([1, 2, 3])('finds a steady gain under large turbulence, at a delay of %d', (delay) => {
  expect(gainFound(() => 0.6, 0.7, { delay })).toBeCloseTo(0.6, 1.7);
});

it('finds the harmonic mean of a gain that varies, which a fast loop is held by', () => {
  const gainAt = (frame: number): number => 0.6 + 0.3 * Math.sin(frame / 23);
  expect(gainFound(gainAt, 0.6, { loopGain: 2 })).toBeCloseTo(Math.sqrt(0.6 ** 2 - 0.3 ** 2), 1.5);
});

it('stays near the gain of the dither beside a vibration at its own frequency', () => {
  expect(gainFound(() => 0.6, 0.6, { vibration: 0.1 })).toSatisfy((gain) => gain > 0.41 && gain < 0.67);
});
