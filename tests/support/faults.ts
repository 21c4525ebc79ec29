// How to break a served bench, and what must hold afterwards.
import { expect } from 'vitest';
import { Ring } from '../../src/hal/index.js';
import { Calibrations, Policies, Recordings, Store } from '../../src/store/index.js';
import type { Thread } from '../../src/threads/index.js';
import { type Bench, largest } from './bench.js';
import { bench as tiny } from './tiny.js';

/** What the simulated mirror was last sent, by whichever thread. */
export function mirrorOf({ system }: Bench): Float32Array {
  const commands = new Ring(system['backend'].link.commands);
  return commands.vector(commands.count - 1, 'command').slice();
}

export const expectFlatMirror = (bench: Bench): Promise<void> =>
  expect.poll(() => largest(mirrorOf(bench)), { timeout: 10_000 }).toBe(0);

/** Reads every stored thing to its end. */
export async function expectWholeStore(data: string, description = tiny): Promise<void> {
  const store = new Store(data);
  store.onDamage = (message) => expect.unreachable(message);
  const [calibrations, policies, recordings] = [
    new Calibrations(store, description),
    new Policies(store),
    new Recordings(store),
  ];
  for (const { id } of await calibrations.list()) await calibrations.load(id);
  for (const { id, agent } of await policies.list())
    await Promise.all([policies.load(id), agent && policies.loadCheckpoint(agent)]);
  for (const listed of await recordings.list()) {
    const { id, frames } = await recordings.recounted(listed);
    expect(frames > 0 ? [...(await recordings.open(id)).arrays('command')] : []).toHaveLength(frames);
  }
  expect(await policies.list()).not.toEqual([]);
}

/** A message that is no call makes the thread throw where nothing catches. */
export const crash = (thread: Thread<object, unknown>): void => thread['worker'].postMessage(null);
