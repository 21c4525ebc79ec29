// What the parts of the service share, and the conditions that several of them set.
import { addAbortListener } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { Calibration } from '../calibration/index.js';
import { Refusal } from '../errors.js';
import type { Calibrations, Policies, Recordings, Store } from '../store/index.js';
import type { LoopHandle, Needs, System } from '../system/index.js';
import type { EventLog } from './events.js';
import type { Operations } from './operations.js';
import type { Session } from './session.js';

export interface Context {
  system: System;
  loop: LoopHandle;
  store: Store;
  calibrations: Calibrations;
  policies: Policies;
  recordings: Recordings;
  events: EventLog;
  operations: Operations;
  session: Session;
}

/** What one part of the service is given: of the system, and of the rest. */
export type Uses<Part extends keyof System, Shared extends keyof Context = never> = {
  system: Pick<System, Part>;
} & Pick<Context, Shared>;

export function requireUntripped({ state }: LoopHandle): void {
  if (state.loop === 'tripped') throw new Refusal(`the loop has tripped, because ${state.reason}; call loop.reset`);
}

export function requireLoop(loop: LoopHandle, wanted: 'open' | 'closed'): void {
  requireUntripped(loop);
  if (loop.state.loop !== wanted) {
    throw new Refusal(`the loop is ${loop.state.loop}; call loop.${wanted === 'open' ? 'open' : 'close'} first`);
  }
}

export function requireArmed(loop: LoopHandle): void {
  requireUntripped(loop);
  if (!loop.benchState.armed) throw new Refusal('the mirror is not armed; call mirror.arm');
}

export function calibrationInUse({ calibration }: Needs<'calibration'>): Calibration {
  if (!calibration) throw new Refusal('the bench is not calibrated; call calibration.run or calibration.apply');
  return calibration;
}

/** Afterwards the system has the source, the flat and the policy that it had before, however `procedure` ends. */
export async function restoringAfter<Outcome>(
  { loop, policy, light }: Needs<'loop' | 'policy' | 'light'>,
  procedure: () => Promise<Outcome>,
): Promise<Outcome> {
  const [{ flat }, { current }] = [loop, policy];
  const source = light.isManual ? undefined : light.current;
  // If the loop's thread is gone, its successor starts from this.
  const restoreFlat = (): Promise<unknown> => loop.adjust({ flat }).catch(() => (loop.flat = flat));
  // An opening does not wait for the procedure, and must end at the operator's flat.
  using _atOpening = addAbortListener(loop.untilOpened, () => void restoreFlat());
  try {
    return await procedure();
  } finally {
    await Promise.all([
      source &&
        !isDeepStrictEqual(light.current, source) &&
        light.select(source.name, source.magnitude).catch(() => undefined),
      loop.flat !== flat && restoreFlat(),
      current && policy.returnTo(current),
    ]);
  }
}
