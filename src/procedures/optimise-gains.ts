// Tunes an integrator's gain mode by mode, in the closed loop and with no model of the sensor's optical gain.
// A gain that is too low leaves a residual that persists, and one too high makes it ring. So each is steered until
// its mode is uncorrelated over half a period of that ringing (the CLOSE method of Deo et al. 2021).
import { clamp, mean } from '../compute/index.js';
import { type Choice, MAX_GAIN, modeGains } from '../controllers/index.js';
import type { Result } from '../protocol/index.js';
import { LEAST_DIFFRACTED } from '../rtc/index.js';
import type { Needs } from '../system/index.js';
import { type Operation, progressOf } from './operation.js';
import { sampleTelemetry, type TelemetrySample } from './telemetry-sample.js';

const LEAST_GAIN = 0.02;
// A gain rises more slowly than it falls, since the sensor grows more sensitive as the loop takes hold.
const [RISE, FALL] = [0.35, 0.7];

type Integrator = Extract<Choice, { name: 'integrator' }>;

function autocorrelations({ coefficients }: TelemetrySample, lag: number, modes: number): number[] {
  return Array.from({ length: modes }, (_, mode) => {
    let [lagged, power] = [0, Number.MIN_VALUE];
    for (let frame = lag; frame < coefficients.length; frame++) {
      lagged += coefficients[frame][mode] * coefficients[frame - lag][mode];
      power += coefficients[frame][mode] ** 2;
    }
    return lagged / power;
  });
}

/** Leaves the loop on the last gains that it tried. */
export async function optimiseGains(
  system: Needs<'loop' | 'bench' | 'calibration' | 'science'>,
  start: Integrator,
  { rounds, frames }: { rounds: number; frames: number },
  operation: Operation,
): Promise<Result<'gains.optimise'>> {
  const { basis, bundle } = system.calibration!;
  const lag = Math.max(1, Math.round(2 * (bundle.delayFrames ?? system.bench.delayFrames) - 1));
  const advance = progressOf(operation, 'gains', rounds + 1);
  let gains = [...modeGains(start.settings, basis.count)];
  const before = await sampleTelemetry(system, frames, operation.signal);
  let latest = before;
  for (let round = 0; round < rounds; round++) {
    advance(1);
    const factors = autocorrelations(latest, lag, basis.count).map((one) => Math.exp((one > 0 ? RISE : FALL) * one));
    // A mode that the operator has switched off stays off.
    gains = gains.map((gain, mode) => gain && clamp(gain * factors[mode], LEAST_GAIN, MAX_GAIN));
    await system.loop.adjust({ choice: { ...start, settings: { ...start.settings, gain: 1, modalGains: gains } } });
    latest = await sampleTelemetry(system, frames, operation.signal);
  }
  advance(1);

  const [residualBeforeNm, residualAfterNm] = [before, latest].map(
    ({ residuals }) => mean(residuals) * system.bench.mirror.unitNm,
  );
  // A saturated sensor reads small, so where there is light to go by it has the last word.
  const kept = [before, latest].some(({ diffractedLight }) => (diffractedLight ?? 0) > LEAST_DIFFRACTED)
    ? latest.diffractedLight! > before.diffractedLight!
    : residualAfterNm < residualBeforeNm;
  return { kept, gains, residualBeforeNm, residualAfterNm };
}
