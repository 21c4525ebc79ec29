import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { Ring, RingReader } from './ring.js';

const create = (capacity: number, length = 3) =>
  Ring.create({ capacity, scalars: ['number'], vectors: { values: length } });

it('gives a reader every entry in order, or counts it as lost', async () => {
  const steps = fc.array(fc.constantFrom('write', 'write', 'next', 'newest'), { maxLength: 80 });
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 6 }), steps, (capacity, script) => {
      const ring = create(capacity);
      const reader = new RingReader(ring);
      let [position, got] = [0, 0];
      for (const step of script) {
        if (step === 'write') {
          ring.write({ number: ring.count, values: new Float32Array(3).fill(ring.count) });
          continue;
        }
        const due = Math.max(position, ring.count - (step === 'newest' ? 1 : capacity));
        const expected = due < ring.count ? { number: due, values: new Float32Array(3).fill(due) } : undefined;
        expect(reader[step]()).toEqual(expected);
        if (expected) [position, got] = [due + 1, got + 1];
        expect(reader.lost).toBe(position - got);
      }
    }),
  );
});

it('never gives a torn entry while another thread overwrites it', async () => {
  const [entries, length] = [200_000, 512];
  const ring = create(2, length);
  const writer = `
    const { shared, entries, length, module } = require('node:worker_threads').workerData;
    import(module).then(({ Ring }) => {
      const [ring, values] = [new Ring(shared), new Float32Array(length)];
      for (let number = 0; number < entries; number++) ring.write({ number, values: values.fill(number) });
    });`;
  const module = new URL('../../dist/hal/ring.js', import.meta.url).href;
  const reader = new RingReader(ring);
  const worker = new Worker(writer, { eval: true, workerData: { shared: ring.shared, entries, length, module } });
  await once(worker, 'online');
  let [got, torn] = [0, 0];
  while (reader.position < entries && ring.waitFor(reader.position, 10_000)) {
    const entry = reader.next();
    if (entry) got++;
    if (entry?.values.some((value) => value !== entry.number)) torn++;
  }
  expect(torn).toBe(0);
  expect(got + reader.lost).toBe(entries);
});

it('stops waiting at its timeout', () => {
  expect(create(2).waitFor(0, 5)).toBe(false);
});
