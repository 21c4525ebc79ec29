// The page's one connection, and all that it knows of the server, as signals.
import { computed, signal } from '@preact/signals';
import pLimit from 'p-limit';
import {
  Client,
  ERROR_CODES,
  fromWireArray,
  type MethodName,
  type ParamsIn,
  type Result,
  RpcError,
  type ServerEvent,
  type Status,
} from '../../src/protocol/index.js';

const POLL_MS = 250;
const RETRY_MS = 1000;
const STALE_MS = 2000;
const OLD_S = 2;
const RELIST_MS = 10_000;
export const HISTORY_S = 120;
const RATES_HZ = {
  sensor: 8,
  observation: 8,
  command: 8,
  psf: 3,
  contrast: 1,
  coefficients: 8,
  latency: 1,
  actuators: 0.5,
};

export type Viewed = keyof typeof RATES_HZ;

export interface View {
  shape: number[];
  values: Float32Array;
  atMs: number;
}

/** The settings that the page shows. */
export interface Settings {
  bench: { frameRateHz: number };
  mirror: { unitNm: number };
  hardware: { backend: string; delivers: string; sourceStream: string };
  training: { enabled: boolean };
}

export const nowMs = signal(Date.now());
export const status = signal<Status | undefined>(undefined);
export const settings = signal<Settings | undefined>(undefined);
export const identity = signal<Result<'auth'> | undefined>(undefined);
export const notice = signal<{ text: string; isFailure: boolean } | undefined>(undefined);
export const views = Object.fromEntries(Object.keys(RATES_HZ).map((name) => [name, signal()])) as Record<
  Viewed,
  ReturnType<typeof signal<View>>
>;
export const lists = {
  policy: signal<Result<'policy.list'>>([]),
  calibration: signal<Result<'calibration.list'>>([]),
  recording: signal<Result<'recording.list'>>([]),
  alarm: signal<Result<'alarm.list'>>([]),
};
export const samples = signal<{ atS: number; status: Status }[]>([]);
export const events = signal<{ atS: number; event: ServerEvent }[]>([]);
export const heardMs = signal(0);
export const isStale = computed(() => nowMs.value - heardMs.value > STALE_MS);

let client: Client | undefined;

const recent = <Item extends { atS: number }>(items: Item[], item: Omit<Item, 'atS'>): Item[] => [
  ...items.filter(({ atS }) => atS > Date.now() / 1000 - HISTORY_S),
  { ...item, atS: Date.now() / 1000 } as Item,
];

/** Shows a failure, and then gives undefined. */
export async function attempt<Outcome>(task: (connected: Client) => Promise<Outcome>): Promise<Outcome | undefined> {
  notice.value = undefined;
  try {
    if (!client) throw new Error('the server is not connected');
    return await task(client);
  } catch (error) {
    notice.value = { text: (error as Error).message, isFailure: true };
    return undefined;
  } finally {
    void poll();
  }
}

export const call = <Name extends MethodName>(
  method: Name,
  params?: ParamsIn<Name>,
): Promise<Result<Name> | undefined> => attempt((connected) => connected.call(method, params));

export async function openLoop(): Promise<void> {
  const opening = call('loop.open');
  if (isStale.value) notice.value = { text: 'Open loop was sent, but is not confirmed.', isFailure: true };
  notice.value = (await opening)
    ? undefined
    : { text: `The loop may still be closed: ${notice.value?.text}`, isFailure: true };
}

export function ageS(stream: Viewed): number | undefined {
  const view = views[stream].value;
  return view && Math.max(0, nowMs.value - view.atMs) / 1000;
}

export const isOld = (stream: Viewed): boolean => !(ageS(stream)! < OLD_S);

export function useToken(token: string): void {
  localStorage.setItem('token', token.trim());
  location.reload();
}

async function poll(): Promise<void> {
  const fresh = await client?.call('status').catch(() => undefined);
  if (!fresh) return;
  const wasRecording = status.value?.recording;
  [status.value, heardMs.value] = [fresh, Date.now()];
  samples.value = recent(samples.value, { status: fresh });
  if (wasRecording && !fresh.recording) void relist();
}

/** A burst of events is answered by the listing that is under way, and one more. */
const listing = pLimit(1);
const relist = async (): Promise<void> => (listing.pendingCount > 0 ? undefined : listing(readLists));

async function readLists(): Promise<void> {
  if (!client) return;
  try {
    identity.value = client.identity;
    settings.value = (await client.call('config.get')).value as Settings;
    for (const kind of Object.keys(lists) as (keyof typeof lists)[])
      lists[kind].value = (await client.call(`${kind}.list`)) as never;
  } catch {
    // The banner says that the connection is lost.
  }
}

async function subscribe(connected: Client): Promise<void> {
  connected.on(
    'data',
    ({ name, array, ageMs }) =>
      (views[name as Viewed].value = { shape: array.shape, values: fromWireArray(array), atMs: Date.now() - ageMs }),
  );
  connected.on('event', (event) => {
    if (event.kind === 'policy' || event.kind === 'update') events.value = recent(events.value, { event });
    if (['change', 'idle', 'alarm'].includes(event.kind)) void relist();
  });
  // Starting afresh asks for the token.
  connected.on('refused', () => location.reload());
  connected.on('reconnected', () => void relist());
  await connected.call('events.subscribe');
  for (const [name, maxHz] of Object.entries(RATES_HZ))
    await connected.call('stream.subscribe', { name: name as Viewed, maxHz });
}

async function connect(): Promise<void> {
  let connected: Client | undefined;
  try {
    connected = await Client.connect(location.origin, {
      token: localStorage.getItem('token') || undefined,
      name: 'console',
    });
    await subscribe(connected);
    client = connected;
    await relist();
  } catch (error) {
    connected?.close();
    if (error instanceof RpcError && error.code === ERROR_CODES.unauthorised) {
      notice.value = { text: error.message, isFailure: true };
      identity.value = { client: '', hasToken: false };
      if (!localStorage.getItem('token')) return;
      localStorage.removeItem('token');
    }
    setTimeout(() => void connect(), RETRY_MS);
  }
}

export function start(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token) localStorage.setItem('token', token);
  history.replaceState(null, '', location.pathname);
  addEventListener('hashchange', () => location.reload());
  setInterval(() => {
    nowMs.value = Date.now();
    void poll();
  }, POLL_MS);
  setInterval(() => void relist(), RELIST_MS);
  void connect();
}
