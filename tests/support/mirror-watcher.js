// A thread that checks every command that reaches a simulated mirror.
import { workerData } from 'node:worker_threads';
import { Ring, RingReader } from '../../dist/hal/ring.js';
import { brokenLimit } from './broken-limit.js';

const { counts, commands, mirror } = workerData;
const ring = new Ring(commands);
const reader = new RingReader(ring);
let [before, lost] = [undefined, 0];
for (;;) {
  ring.waitFor(reader.position + 16, 10);
  for (let entry = reader.next(); entry; entry = reader.next()) {
    const { command } = entry;
    counts[0]++;
    // A step across commands that this thread has missed says nothing.
    counts[1] += Number(brokenLimit(command, before && lost === reader.lost ? before : command, mirror) !== undefined);
    [before, lost] = [command.slice(), reader.lost];
  }
  counts[2] = reader.lost;
}
