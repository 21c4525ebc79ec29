// Creates float32 streams of struct version 2.00, for the emulator.
import { lstatSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { sizeOf } from '../../compute/index.js';
import { isAlive } from '../libc.js';
import { AT, HEADER_BYTES, parseHeader, textAt, TYPES } from './header.js';
import { CLOCKS, timeOn } from './semaphores.js';
import { ENDING, Stream } from './stream.js';

const SEMAPHORES = 10;
const PLAIN_DATA = 0x2;
// A keyword by which an emulator knows its own streams from a bench's.
const MARK = 'PCLB_EMULATED';

export function requireVacant(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })) return;
  const stream = new Stream(path, 'inspect');
  const { keywordsAt, creator } = stream.header;
  stream.close();
  if (textAt(readFileSync(path), keywordsAt, 16) !== MARK)
    throw stream.failure("exists, and may be a real bench's; choose another hardware.directory");
  if (isAlive(creator)) throw stream.failure(`is being served by process ${creator}; stop that first`);
}

/** It appears whole, in place of any that a dead emulator left. */
export function createStream(path: string, shape: number[]): Stream {
  requireVacant(path);
  const start = Buffer.alloc(HEADER_BYTES);
  start.write('2.00');
  start.write(basename(path, ENDING), AT.name, 79);
  start[AT.axes] = shape.length;
  shape.toReversed().forEach((extent, axis) => start.writeUInt32LE(extent, AT.size + 4 * axis));
  start.writeUInt32LE(sizeOf(shape), AT.elements);
  start[AT.type] = 1 + TYPES.indexOf(Float32Array);
  start[AT.imageType] = PLAIN_DATA;
  timeOn(CLOCKS.tai).copy(start, AT.created);
  start.writeInt32LE(process.pid, AT.creator);
  start[AT.shared] = 1;
  start.writeInt8(-1, AT.location);
  start[AT.semaphores] = start[AT.traces] = SEMAPHORES;
  start[AT.keywords] = 1;
  start.writeUInt32LE(4 * sizeOf(shape), AT.dataBytes);

  const { fileBytes, keywordsAt, readersAt } = parseHeader(start);
  const file = Buffer.concat([start], fileBytes);
  file.write(MARK, keywordsAt);
  file.write('L', keywordsAt + 16);
  // No reader and no writer yet.
  file.fill(0xff, readersAt, readersAt + 8 * SEMAPHORES);

  const unfinished = `${path}.${process.pid}`;
  writeFileSync(unfinished, file, { flag: 'wx', mode: 0o600 });
  file.writeBigUInt64LE(statSync(unfinished, { bigint: true }).ino, AT.inode);
  writeFileSync(unfinished, file, { flag: 'r+' });
  const fresh = new Stream(unfinished, 'use');
  fresh.initialiseSemaphores();
  fresh.close();
  renameSync(unfinished, path);
  return new Stream(path, 'use');
}
