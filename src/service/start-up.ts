// What a server takes up from its store when it starts, and what a simulated bench then makes for itself.
import { isSimulated } from '../config/index.js';
import { InputError } from '../errors.js';
import { runCalibration } from '../experiments/index.js';
import { policyOf } from '../learning/index.js';
import type { Operation } from '../procedures/index.js';
import { agentId, storedCalibration } from '../store/index.js';
import type { CalibrationService } from './calibrations.js';
import { type Context, restoringAfter } from './context.js';
import type { LoopService } from './loop.js';
import type { PolicyService } from './policies.js';

export async function restore(context: Context, policyService: PolicyService): Promise<void> {
  const { system, store, session, calibrations, policies, events } = context;
  // An operator needs a running server to choose another.
  const unlessDamaged = <Found>(finding: Promise<Found>): Promise<Found | undefined> =>
    finding.catch((error: Error) =>
      error instanceof InputError
        ? events.alarm(`starting without what was in use: ${error.message}`)
        : Promise.reject(error),
    );

  await store.sweep();
  if (isSimulated(system.config)) await system.light.select('sky');
  const last = await session.recall();
  const wasInUse = last?.calibration ? await unlessDamaged(calibrations.load(last.calibration)) : undefined;
  const calibration = wasInUse ?? (await unlessDamaged(storedCalibration(system.config, store)));
  if (!calibration) {
    if (!last && !isSimulated(system.config) && (await calibrations.ids()).length > 0)
      events.log.warn(
        'starting with no calibration and a flat of zeros, because these settings are new; calibration.apply takes up a stored one',
      );
    return;
  }
  await system.useCalibration(calibration);
  session.previous = last?.previous ?? undefined;
  if (last?.policy) await unlessDamaged(policyService.goLive(last.policy, { isPinned: last.pinned, wasLive: true }));
  const agent = agentId(system.config, calibration);
  const pretrained = !session.policy && (await unlessDamaged(policies.loadBootstrap(agent)));
  if (!pretrained) return;
  const about = { origin: 'bootstrap', parent: null, agent, label: '' } as const;
  const { id, bootstrap } = await policies.save(policyOf(pretrained.state), about);
  // An experiment stores its bootstrap whatever the grade.
  if (!bootstrap?.problem) await policyService.goLive(id, {});
}

export async function prepare(
  { system, store, session }: Context,
  {
    calibrations,
    policies,
    loopService,
  }: { calibrations: CalibrationService; policies: PolicyService; loopService: LoopService },
  operation: Operation,
): Promise<void> {
  if (!system.calibration)
    await calibrations.use(await restoringAfter(system, () => runCalibration(system, store, operation)));
  if (session.policy || !loopService.needsPolicy()) return;
  const { id } = await policies.train(agentId(system.config, system.calibration!), '', operation);
  await policies.goLive(id, {});
}
