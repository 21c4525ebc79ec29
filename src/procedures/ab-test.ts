// An A/B test: two controllers take turns on the same sky. The light decides between them, and one
// reconstructor reads what both leave, to show in which modes they differ.
import { Engine } from '../compute/index.js';
import type { Choice } from '../controllers/index.js';
import { Refusal } from '../errors.js';
import { type Policy, policyId } from '../learning/index.js';
import type { Result } from '../protocol/index.js';
import { reconstructionProgram } from '../rtc/index.js';
import type { Needs } from '../system/index.js';
import { abVerdict, meanOf, type Turn } from './ab-verdict.js';
import { type Operation, progressOf } from './operation.js';
import { sampleTelemetry, type TelemetrySample } from './telemetry-sample.js';

export interface Contender {
  name: string;
  choice: Choice;
  policy?: Policy;
}

/** A policy other than the loop's `own` may be unstable, so the loop keeps its own at hand. */
async function takeTurn(
  system: Needs<'config' | 'loop' | 'policy' | 'science'>,
  { name, choice, policy }: Contender,
  own: Policy | undefined,
  frames: number,
  signal: AbortSignal,
): Promise<TelemetrySample> {
  const isGuarded = policy && own && policyId(policy) !== policyId(own) && system.config.supervision.enabled;
  if (policy && policy !== system.policy.current && !isGuarded) await system.policy.use(policy);
  await system.loop.adjust({ choice });
  if (!isGuarded) return sampleTelemetry(system, frames, signal);
  const { verdict } = await system.policy.putOnTrial(policy, 'lock');
  // The supervisor starts afresh, since a worse contender is a result and no lost lock.
  await system.loop.adjust({ choice });
  const outcome = await Promise.race([sampleTelemetry(system, frames, signal), verdict]);
  if (!('kind' in outcome)) return outcome;
  throw new Refusal(
    `policy ${name} was rolled back: ${'reason' in outcome ? outcome.reason : 'its turn was interrupted'}`,
  );
}

/** Leaves the loop on whichever had the last turn. */
export async function abTest(
  system: Needs<'config' | 'loop' | 'policy' | 'bench' | 'calibration' | 'science' | 'dithering'>,
  contenders: [Contender, Contender],
  { rounds, frames }: { rounds: number; frames: number },
  operation: Operation,
): Promise<Result<'ab.run'>> {
  const [calibration, own] = [system.calibration!, system.policy.current];
  // The linear one would flatter whichever saturates the sensor.
  const policies = [own, ...contenders.map(({ policy }) => policy)];
  const learned = policies.find((policy) => policy?.reconstructor)?.reconstructor;
  const reader = await new Engine().compile(reconstructionProgram(calibration, system.bench.camera, learned));
  const tallies = contenders.map(({ name }) => ({
    name,
    frames: 0,
    squares: new Float64Array(calibration.basis.count),
    turns: [] as Turn[],
  }));
  const advance = progressOf(operation, 'a/b', 2 * rounds);
  try {
    for (let turn = 0; turn < 2 * rounds; turn++) {
      // A B B A, so that a drift of the seeing favours neither.
      const side = ((turn + 1) >> 1) % 2;
      const tally = tallies[side];
      const sample = await takeTurn(system, contenders[side], own, frames, operation.signal);
      tally.turns.push({ strehl: sample.strehl, diffractedLight: sample.diffractedLight });
      tally.frames += sample.pixels.length;
      const held = system.dithering.setpoint?.coefficients;
      for (const pixels of sample.pixels) {
        const { coefficients } = await reader.run({ pixels });
        coefficients.forEach((value, mode) => (tally.squares[mode] += (value + (held?.[mode] ?? 0)) ** 2));
      }
      advance(1);
    }
  } finally {
    await reader.release();
  }

  const [a, b] = tallies.map((tally) => {
    const varianceNm2 = Array.from(tally.squares, (sum) => (sum / tally.frames) * system.bench.mirror.unitNm ** 2);
    const residualNm = Math.sqrt(varianceNm2.reduce((sum, variance) => sum + variance));
    const [strehl, diffractedLight] = [meanOf(tally, 'strehl'), meanOf(tally, 'diffractedLight')];
    return { name: tally.name, residualNm, varianceNm2, strehl, diffractedLight };
  });
  return { a, b, readBy: learned ? 'learned' : 'linear', verdict: abVerdict(tallies[0], tallies[1]) };
}
