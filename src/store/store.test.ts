import { mkdirSync, readdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import * as files from 'node:fs/promises';
import { expect, it, vi } from 'vitest';
import { emptyFolder } from '../../tests/support/folders.js';
import { Store } from './store.js';

vi.mock('node:fs/promises', { spy: true });

it('sweeps its own folders, and looks into no other', async () => {
  const store = new Store(emptyFolder());
  for (const folder of ['lost+found', 'agents/one']) mkdirSync(store.pathOf(folder), { recursive: true });
  // A folder that cannot be read, even by root.
  symlinkSync('policies', store.pathOf('policies'));
  writeFileSync(store.pathOf('agents/one/checkpoint.safetensors.12.part'), '');
  utimesSync(store.pathOf('agents/one/checkpoint.safetensors.12.part'), 0, 0);
  await store.sweep();
  expect(readdirSync(store.pathOf('agents/one'))).toEqual([]);
  const read = vi.mocked(files.readdir).mock.calls.map(([path]) => path);
  expect(read.filter((path) => path === store.directory || String(path).includes('lost+found'))).toEqual([]);
});

it('still vouches for the old file when the disk refuses the new one', async () => {
  const store = new Store(emptyFolder());
  await store.write('array', Uint8Array.of(1));
  const { rename } = await vi.importActual<typeof files>('node:fs/promises');
  vi.mocked(files.rename).mockImplementationOnce(rename).mockRejectedValueOnce(new Error('no space left'));
  await expect(store.write('array', Uint8Array.of(2))).rejects.toThrow('no space left');
  expect(await store.read('array', (bytes) => bytes[0])).toBe(1);
  writeFileSync(store.pathOf('array'), Uint8Array.of(3));
  await expect(store.read('array', (bytes) => bytes[0])).rejects.toThrow('checksum');
});
