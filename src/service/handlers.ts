// What each method of the protocol does, but for those that concern one connection.
import { requireSelectable } from '../controllers/index.js';
import { type MethodName, models, type Params, type Result } from '../protocol/index.js';
import type { Service } from './service.js';

export type Handlers<Names extends MethodName> = {
  [Name in Names]: (params: Params<Name>) => Result<Name> | Promise<Result<Name>>;
};
export type ConnectionMethod = Extract<MethodName, 'auth' | `${'control' | 'events' | 'request' | 'stream'}.${string}`>;

export function handlersOf(service: Service): Handlers<Exclude<MethodName, ConnectionMethod>> {
  const { context, loopService, comparisons, settings, offsets, calibrations, policies, shadow, recordings } = service;
  const thenStatus = (change: Promise<unknown>): Promise<Result<'status'>> => change.then(() => service.status());
  const train = (value: boolean): Promise<Result<'status'>> =>
    thenStatus(settings.set({ path: 'training.enabled', value }));
  return {
    status: () => service.status(),
    'alarm.list': () => context.events.alarms,

    'mirror.arm': () => thenStatus(loopService.arm()),
    'mirror.disarm': () => thenStatus(loopService.disarm()),
    'loop.close': () => thenStatus(loopService.close()),
    'loop.open': () => thenStatus(loopService.open()),
    'loop.reset': () => thenStatus(loopService.reset()),
    'controller.select': ({ name }) => thenStatus(loopService.select(name)),
    'source.select': (params) => thenStatus(loopService.selectSource(params)),
    'source.confirm': ({ name }) => thenStatus(loopService.confirmSource(name)),
    'config.get': ({ path }) => settings.get(path),
    'config.set': (params) => settings.set(params),
    'operation.cancel': () => thenStatus(context.operations.cancel()),

    'mirror.shape': async (params) => ({ frame: await offsets.shapeMirror(params) }),
    'sensor.offset': async (params) => ({ frame: await offsets.offsetSensor(params) }),
    'turbulence.start': (params) => thenStatus(offsets.startTurbulence(params)),
    'turbulence.stop': () => thenStatus(offsets.stopTurbulence()),
    'gains.optimise': (params) => comparisons.optimiseGains(params),

    'calibration.run': (params) => calibrations.run(params),
    'calibration.list': () => context.calibrations.list(),
    'calibration.apply': ({ id }) => thenStatus(calibrations.apply(id)),
    'calibration.label': ({ id, label }) => context.calibrations.update(id, () => ({ label })),
    'calibration.delete': async ({ id }) => ({ deleted: await calibrations.delete(id) }),

    'bootstrap.run': (params) => policies.bootstrap(params),
    'trainer.start': () => train(true),
    'trainer.stop': () => train(false),
    'policy.list': () => service.scores.store().then(() => context.policies.list()),
    'policy.activate': (params) => policies.activate(params),
    'policy.offer': ({ id }) => policies.offer(id),
    'policy.pin': () => thenStatus(policies.pin(true)),
    'policy.unpin': () => thenStatus(policies.pin(false)),
    'policy.rollback': () => policies.rollBack(),
    'policy.label': ({ id, label }) =>
      context.operations.inTurn(async () =>
        context.policies.update((await policies.entryOf(id)).id, () => ({ label })),
      ),
    'policy.delete': async (params) => ({ deleted: await policies.delete(params) }),
    'shadow.start': ({ id }) => thenStatus(shadow.start(id)),
    'shadow.stop': () => shadow.stop(),
    'ab.run': (params) => comparisons.compare(params),

    'recording.start': (params) => recordings.start(params),
    'recording.wait': ({ id }) => recordings.wait(id),
    'recording.stop': () => recordings.stop(),
    'recording.list': () => recordings.list(),
    'recording.label': ({ id, label }) => context.recordings.update(id, () => ({ label })),
    'recording.delete': async ({ id }) => ({ deleted: await recordings.delete(id) }),
  };
}

/** The protocol's schemas cannot know the registry. As with them, a wrong name is refused before control is taken. */
export function requireKnownControllers(method: MethodName, params: object): void {
  const { name, a, b } = params as Record<string, string>;
  if (method === 'controller.select') requireSelectable(name);
  if (method === 'ab.run') for (const side of [a, b]) if (!models.id.safeParse(side).success) requireSelectable(side);
}
