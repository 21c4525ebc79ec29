// What the parts of the service share, and the conditions that several of them set.
import type { Calibration } from '../../rtc/index.js';
import { Refusal } from '../errors.js';
import type { Rig } from '../rig.js';
import type { Calibrations } from '../store/calibrations.js';
import type { Policies } from '../store/policies.js';
import type { Recordings } from '../store/recordings.js';
import type { Store } from '../store/store.js';
import type { Bulletin } from './bulletin.js';
import type { Operations } from './operations.js';
import type { Session } from './session.js';

export interface Desk {
  rig: Rig;
  store: Store;
  calibrations: Calibrations;
  policies: Policies;
  recordings: Recordings;
  bulletin: Bulletin;
  operations: Operations;
  session: Session;
}

export function requireUntripped({ state }: Rig): void {
  if (state.loop === 'tripped') throw new Refusal(`the loop has tripped, because ${state.reason}; call loop.reset`);
}

export function requireLoop(rig: Rig, wanted: 'open' | 'closed'): void {
  requireUntripped(rig);
  if (rig.state.loop !== wanted) {
    throw new Refusal(`the loop is ${rig.state.loop}; call loop.${wanted === 'open' ? 'open' : 'close'} first`);
  }
}

export function requireArmed({ benchState }: Rig): void {
  if (!benchState.armed) throw new Refusal('the mirror is not armed; call mirror.arm');
}

export function calibrationInUse({ calibration }: Rig): Calibration {
  if (!calibration) throw new Refusal('the bench is not calibrated; call calibration.run or calibration.apply');
  return calibration;
}

/** Afterwards the rig has the source, the flat and the policy that it had before, however `procedure` ends. */
export async function borrowing<Outcome>(rig: Rig, procedure: () => Promise<Outcome>): Promise<Outcome> {
  const { flat, policy, light } = rig;
  const source = light.isManual ? undefined : light.current;
  try {
    return await procedure();
  } finally {
    await Promise.all([
      source && light.current !== source && rig.selectSource(source.name, source.magnitude).catch(() => undefined),
      // If the loop's thread is gone, its successor starts from this.
      rig.flat !== flat && rig.adjust({ flat }).catch(() => (rig.flat = flat)),
      policy && rig.returnTo(policy),
    ]);
  }
}
