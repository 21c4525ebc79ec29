import { rmSync, writeFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { emptyFolder } from '../../tests/support/folders.js';
import { Catalogue, newId } from './catalogue.js';
import { Store } from './store.js';

it('reads a description again only when it has changed, whoever changed it', async () => {
  const store = new Store(emptyFolder());
  const schema = z.object({ id: z.string(), created: z.string(), label: z.string() });
  const [ours, theirs] = [0, 1].map(
    () => new Catalogue(store, { folder: 'things', ending: '', noun: 'thing' }, schema),
  );
  const ids = ['kept', 'changed', 'damaged', 'deleted'].map((label) => ({ id: newId(), label }));
  for (const description of ids) await ours.add(description);
  const labels = async (): Promise<string[]> => (await ours.list()).map(({ label }) => label).sort();
  // A file that was written just now is never taken on trust.
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => void vi.useRealTimers());
  await labels();

  const [read, onDamage] = [vi.spyOn(store, 'readJson'), vi.spyOn(store, 'onDamage')];
  expect([await labels(), read.mock.calls]).toEqual([['changed', 'damaged', 'deleted', 'kept'], []]);
  await theirs.update(ids[1].id, () => ({ label: 'new' }));
  writeFileSync(store.pathOf(`things/${ids[2].id}.json`), '{');
  rmSync(store.pathOf(`things/${ids[3].id}.json`));
  expect([await labels(), onDamage.mock.calls.length]).toEqual([['kept', 'new'], 1]);
});
