// What a server takes up from its store when it starts, and what a simulated bench then makes for itself.
import type { Calibration } from '../calibration/index.js';
import { isSimulated } from '../config/index.js';
import { InputError, ValidationError } from '../errors.js';
import { runCalibration } from '../experiments/index.js';
import { readFits } from '../formats/index.js';
import { requireWithinLimits } from '../hal/index.js';
import { policyOf } from '../learning/index.js';
import type { Operation } from '../procedures/index.js';
import {
  agentId,
  differingKeys,
  type MirrorFile,
  readMirror,
  storedCalibration,
  type StoredSession,
} from '../store/index.js';
import type { CalibrationService } from './calibrations.js';
import { type Context, restoringAfter } from './context.js';
import type { LoopService } from './loop.js';
import type { PolicyService } from './policies.js';

const NAMED_SETTINGS = 4;

/** An operator needs a running server to choose another. */
async function orAlarm<Found>(
  { events }: Context,
  what: string,
  find: () => Promise<Found>,
): Promise<Found | undefined> {
  try {
    return await find();
  } catch (error) {
    if (!(error instanceof InputError || error instanceof ValidationError)) throw error;
    return events.alarm(`starting without ${what}: ${error.message}`);
  }
}

/** Older releases kept the flat only in the calibration, which need not fit the sensor as it is now. */
async function flatOfCalibration({ calibrations }: Context, id: string): Promise<MirrorFile['flat']> {
  const [{ header }, ...images] = await calibrations.read(id, readFits);
  const flat = images.find((image) => image.header.EXTNAME === 'FLAT');
  return flat ? { unitNm: Number(header.UNIT_NM), command: [...flat.data] } : null;
}

async function restoreFlat({ system, loop, session }: Context): Promise<void> {
  const [{ mirror }, { flat }] = [system.bench, session];
  if (!flat) return;
  if (flat.command.length !== loop.flat.length) throw new InputError('its file is damaged');
  if (flat.unitNm !== mirror.unitNm && flat.command.some(Boolean))
    throw new InputError(`it is for mirror.unitNm ${flat.unitNm}, and this mirror has ${mirror.unitNm}`);
  await loop.adjust({ flat: requireWithinLimits(Float32Array.from(flat.command), mirror) });
}

async function restoreCalibration(context: Context, last: StoredSession | undefined): Promise<void> {
  const { system, store, calibrations } = context;
  const use = async (calibration: Calibration | undefined): Promise<void> => {
    if (!calibration) return;
    requireWithinLimits(calibration.bundle.flat, system.bench.mirror);
    await system.useCalibration(calibration);
  };
  const id = last?.calibration;
  if (id) await orAlarm(context, `calibration ${id}`, () => calibrations.load(id).then(use));
  if (!system.calibration)
    await orAlarm(context, 'the calibration of these settings', () =>
      storedCalibration(system.config, store).then(use),
    );
}

async function restorePolicy(context: Context, service: PolicyService, last: StoredSession | undefined): Promise<void> {
  const { system, session, policies, events } = context;
  const { policy, parent, pinned = false } = last ?? {};
  const name = `${pinned ? 'the pinned ' : ''}policy ${policy}`;
  if (!system.calibration) return policy ? events.alarm(`starting without ${name}: it needs a calibration`) : undefined;
  session.previous = last?.previous ?? undefined;
  if (policy) await orAlarm(context, name, () => service.goLive(policy, { isPinned: pinned, wasLive: true }));
  if (policy && parent && !session.policy)
    await orAlarm(context, `its parent ${parent}`, () => service.goLive(parent, { wasLive: true }));
  if (session.policy) return;
  const agent = agentId(system.config, system.calibration);
  await orAlarm(context, 'the bootstrap of these settings', async () => {
    const pretrained = await policies.loadBootstrap(agent);
    if (!pretrained) return;
    const about = { origin: 'bootstrap', parent: null, agent, label: '' } as const;
    const { id, bootstrap } = await policies.hold(policyOf(pretrained.state), about);
    // An experiment stores its bootstrap whatever the grade.
    if (!bootstrap?.problem) await service.goLive(id, {});
    // On a full disk it is tried again.
    await policies.storeHeld([id]).catch(() => undefined);
  });
}

/** Of what the last server had, under settings that describe another bench. */
async function announceLeft({ store, session, system, events }: Context, other: StoredSession): Promise<void> {
  const stored = other.mirror === session.mirror ? undefined : await readMirror(store, other.mirror);
  const left = [
    stored?.flat?.command.some(Boolean) && 'the flat',
    other.calibration && other.calibration !== system.calibration?.id && `calibration ${other.calibration}`,
    other.policy && other.policy !== session.policy?.id && `policy ${other.policy}`,
  ].filter(Boolean);
  if (left.length === 0) return;
  const keys = differingKeys(other.bench, session.bench).slice(0, NAMED_SETTINGS);
  const mirror = other.mirror === session.mirror ? 'sensor or bench' : 'mirror, with its own flat';
  events.alarm(
    `starting without ${left.join(' and ')}, last in use: these settings describe another ${mirror} (they differ in ${keys.join(', ')}); calibrate anew, or go back to the old settings`,
  );
}

export async function restore(context: Context, policyService: PolicyService): Promise<void> {
  const { system, store, session, loop, events } = context;
  await store.sweep();
  if (isSimulated(system.config)) await system.light.select('sky');
  const { own, all } = await session.recall();
  await restoreCalibration(context, own);

  const ofMirror = own?.calibration ?? all.find(({ mirror }) => mirror === session.mirror)?.calibration;
  if (!session.flat && ofMirror)
    session.flat = (await orAlarm(context, 'a flat', () => flatOfCalibration(context, ofMirror))) ?? null;
  await orAlarm(context, "the mirror's flat", () => restoreFlat(context));
  loop.presumeFlat();
  if (system.calibration?.bundle.flat.some((value, cell) => value !== loop.flat[cell]))
    events.log.warn('the flat is newer than the reference; calibration.run steps=reference measures that about it');

  await restorePolicy(context, policyService, own);
  const last = all.find(({ calibration, mirror }) => calibration ?? mirror !== session.mirror);
  const isElsewhere = last && differingKeys(last.bench, session.bench).length > 0;
  if (isElsewhere && (!own?.calibration || last.mirror === session.mirror)) await announceLeft(context, last);
  const isWhole =
    system.calibration?.id === (own?.calibration ?? system.calibration?.id ?? null) &&
    (!own?.policy || own.policy === session.policy?.id);
  await session.resume(isWhole);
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
  if (!system.calibration) {
    // This one is kept for all who have these settings, so it is made about zeros, and the operator's flat put back.
    const [{ flat }, chosen] = [system.loop, session.flat];
    await restoringAfter(system, async () => {
      await system.loop.adjust({ flat: new Float32Array(flat.length) });
      await calibrations.use(await runCalibration(system, store, operation), operation.signal);
    });
    session.flat = chosen;
  }
  if (session.policy || !loopService.needsPolicy()) return;
  const { id } = await policies.train(agentId(system.config, system.calibration!), '', operation);
  await policies.goLive(id, {});
}
