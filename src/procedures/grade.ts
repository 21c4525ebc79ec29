// Tries the live policy and the integrator in closed loop on the lamp, on the same turbulence, where the residual is known.
import { dot, mean, mixRows, rowsOf } from '../compute/index.js';
import type { Choice } from '../controllers/index.js';
import { weatherSettings } from '../optics/index.js';
import type { Grade } from '../protocol/index.js';
import { RAMP_FRAMES } from '../rtc/index.js';
import type { Needs, NumericsThread } from '../system/index.js';

export const GRADING_FRAMES = 600;
const SAMPLED_EVERY = 10;
// How far from the worst seeing to the best it is tried. Any policy worth having holds lock there.
const MILDNESS = 0.75;

/** Each is an rms over the pupil for each quarter of the time. */
export interface Trial {
  turbulenceNm: number[];
  policyNm: number[];
  integratorNm: number[];
}

const rms = (values: number[]): number => Math.sqrt(mean(values.map((value) => value ** 2)));

/** The first quarter holds the closing, and is not judged. */
export function judge(trial: Trial): Grade {
  const [turbulenceNm, residualNm, integratorNm] = [trial.turbulenceNm, trial.policyNm, trial.integratorNm].map((all) =>
    rms(all.slice(1)),
  );
  const [best, last] = [Math.min(...trial.policyNm.slice(1)), trial.policyNm.at(-1)!];
  const problems = {
    diverges: !(residualNm < turbulenceNm),
    'does not find lock': residualNm > 0.7 * turbulenceNm && residualNm > 2 * integratorNm,
    'loses lock': last > 3 * best && last > turbulenceNm / 4,
  };
  const problem = Object.entries(problems).find(([, isSo]) => isSo)?.[0] ?? null;
  return { turbulenceNm, residualNm, integratorNm, trailsIntegrator: residualNm > integratorNm, problem };
}

export const describeGrade = ({ residualNm, turbulenceNm, integratorNm }: Grade): string =>
  `of ${turbulenceNm.toFixed(0)} nm rms of turbulence on the lamp it left ${residualNm.toFixed(0)} nm, and the integrator ${integratorNm.toFixed(0)} nm`;

/** Tries the integrator now, so that the policy can still be in training. What it returns grades the policy that is then live. */
export async function beginGrade(
  { config, bench, calibration, loop, light }: Needs<'config' | 'bench' | 'calibration' | 'loop' | 'light'>,
  numerics: NumericsThread,
  signal: AbortSignal,
): Promise<() => Promise<Grade>> {
  const { flat, telemetry } = loop;
  const { r0M, windMPerS, magnitude } = config.bootstrap;
  const weather = weatherSettings.parse({ r0M: r0M[0] * (r0M[1] / r0M[0]) ** MILDNESS, windMPerS: mean(windMPerS) });
  const { turbulence } = await numerics.call.turbulence(weather, flat, GRADING_FRAMES);
  const analysers = rowsOf(calibration!.basis.analysers, flat.length);

  const byQuarter = (shapes: Float32Array[]): number[] => {
    const sizes = shapes.map((shape) => bench.mirror.unitNm * Math.hypot(...analysers.map((row) => dot(row, shape))));
    return [0, 1, 2, 3].map((quarter) =>
      rms(sizes.slice((quarter * sizes.length) / 4, ((quarter + 1) * sizes.length) / 4)),
    );
  };
  const isSampled = (_: unknown, index: number): boolean => index % SAMPLED_EVERY === 0;
  async function leftBy(choice: Choice): Promise<number[]> {
    await light.select('internal', mean(magnitude));
    const { first, count } = await loop.play(choice, { frames: GRADING_FRAMES, turbulence }, signal);
    const indices = Array.from({ length: count - 2 * RAMP_FRAMES }, (_, step) => first + RAMP_FRAMES + step);
    return byQuarter(
      indices.filter(isSampled).map((index) => mixRows([telemetry.copy(index, 'command')!, flat], [1, -1])),
    );
  }

  const turbulenceNm = byQuarter(rowsOf(turbulence, flat.length).filter(isSampled));
  const integratorNm = await leftBy({ name: 'integrator', settings: config.integrator, reconstructor: 'linear' });
  return async () => judge({ turbulenceNm, integratorNm, policyNm: await leftBy({ name: 'policy' }) });
}
