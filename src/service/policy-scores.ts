// Adds up how each policy does while it drives the mirror.
import { CONTROLLERS } from '../controllers/index.js';
import type { PolicyEntry } from '../protocol/index.js';
import { policyIdOf } from '../rtc/index.js';
import type { Uses } from './context.js';
import type { Monitor } from './monitor.js';

// Tallies wait for their policy to be stored, which most never are.
const WAITING_TALLIES = 200;

type Scores = NonNullable<PolicyEntry['scores']>;

function merged(old: Scores | null, added: Scores): Scores {
  if (!old) return added;
  const frames = old.frames + added.frames;
  const blend = (a: number, b: number): number => a + ((b - a) * added.frames) / frames;
  const strehl =
    old.strehl === null || added.strehl === null ? (old.strehl ?? added.strehl) : blend(old.strehl, added.strehl);
  return { frames, residualNm: blend(old.residualNm, added.residualNm), strehl };
}

export class PolicyScores {
  private readonly tallies = new Map<number, Scores>();

  constructor(
    private readonly context: Uses<'bench' | 'science', 'policies'>,
    monitor: Monitor,
  ) {
    const { bench, science } = context.system;
    monitor.on('frame', ({ frame, controller, policy, residual }) => {
      if (CONTROLLERS[controller] !== 'policy') return;
      const scores = {
        frames: 1,
        residualNm: residual * bench.mirror.unitNm,
        strehl: science.strehl(frame, frame) ?? null,
      };
      this.tallies.set(policy, merged(this.tallies.get(policy) ?? null, scores));
      if (this.tallies.size > WAITING_TALLIES) this.tallies.delete(this.tallies.keys().next().value!);
    });
  }

  /** Scores that cannot be written are dropped; whatever else is stored raises the alarm. */
  async store(): Promise<void> {
    const { policies } = this.context;
    const stored = new Set(await policies.ids());
    for (const [policy, added] of Array.from(this.tallies)) {
      if (!stored.has(policyIdOf(policy)) || !this.tallies.delete(policy)) continue;
      await policies
        .update(policyIdOf(policy), ({ scores }) => ({ scores: merged(scores, added) }))
        .catch(() => undefined);
    }
  }
}
