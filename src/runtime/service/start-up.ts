// What a server takes up from its store when it starts, and what a simulated bench then makes for itself.
import { policyOf } from '../../learning/index.js';
import { isSimulated } from '../bench-description.js';
import { InputError } from '../errors.js';
import { runCalibration, storedCalibration } from '../preparation.js';
import { agentId } from '../recipes.js';
import type { Operation } from '../procedures/operation.js';
import type { CalibrationDesk } from './calibration-desk.js';
import { borrowing, type Desk } from './desk.js';
import type { Driving } from './driving.js';
import type { PolicyDesk } from './policy-desk.js';

export async function restore(desk: Desk, policyDesk: PolicyDesk): Promise<void> {
  const { rig, store, session, calibrations, policies, bulletin } = desk;
  // An operator needs a running server to choose another.
  const unlessDamaged = <Found>(finding: Promise<Found>): Promise<Found | undefined> =>
    finding.catch((error: Error) =>
      error instanceof InputError
        ? bulletin.alarm(`starting without what was in use: ${error.message}`)
        : Promise.reject(error),
    );

  await store.sweep();
  if (isSimulated(rig.config)) await rig.selectSource('sky');
  const last = await session.recall();
  const wasInUse = last?.calibration ? await unlessDamaged(calibrations.load(last.calibration)) : undefined;
  const calibration = wasInUse ?? (await unlessDamaged(storedCalibration(rig.config, store)));
  if (!calibration) {
    if (!last && !isSimulated(rig.config) && (await calibrations.ids()).length > 0)
      bulletin.log.warn(
        'starting with no calibration and a flat of zeros, because these settings are new; calibration.apply takes up a stored one',
      );
    return;
  }
  await rig.useCalibration(calibration);
  session.previous = last?.previous ?? undefined;
  if (last?.policy) await unlessDamaged(policyDesk.goLive(last.policy, { isPinned: last.pinned }));
  const agent = agentId(rig.config, calibration);
  const pretrained = !session.policy && (await unlessDamaged(policies.loadBootstrap(agent)));
  if (!pretrained) return;
  const { id, bootstrap } = await policies.save(policyOf(pretrained.state), {
    origin: 'bootstrap',
    parent: null,
    agent,
    label: '',
  });
  // An experiment stores its bootstrap whatever the grade.
  if (!bootstrap?.problem) await policyDesk.goLive(id, {});
}

export async function prepare(
  { rig, store, session }: Desk,
  { calibrations, policies, driving }: { calibrations: CalibrationDesk; policies: PolicyDesk; driving: Driving },
  operation: Operation,
): Promise<void> {
  if (!rig.calibration) await calibrations.use(await borrowing(rig, () => runCalibration(rig, store, operation)));
  if (session.policy || !driving.needsPolicy()) return;
  const { id } = await policies.train(agentId(rig.config, rig.calibration!), '', operation);
  await policies.goLive(id, {});
}
