// A thread that checks every command that reaches a simulated mirror.
import { workerData } from 'node:worker_threads';
import { Ring, RingReader } from '../../dist/hal/ring.js';

const { counts, commands, mirror } = workerData;
const ring = new Ring(commands);
const reader = new RingReader(ring);
const isSafe = (value, cell) =>
  mirror.geometry.actuatorMap[cell] ? value >= mirror.strokeMin && value <= mirror.strokeMax : value === 0;
for (;;) {
  ring.waitFor(reader.position + 16, 10);
  for (let entry = reader.next(); entry; entry = reader.next()) {
    counts[0]++;
    counts[1] += Number(!entry.command.every(isSafe));
  }
  counts[2] = reader.lost;
}
