// `pclb emulate` in a process of its own, with its streams in a folder of their own.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { writeFits } from '../../src/formats/index.js';
import { emptyFolder } from './folders.js';
import { type Running, start, TINY } from './pclb.js';
import { basis, bench as tiny, CELLS } from './tiny.js';

/** For both ends. */
export const streamSettings = (directory = emptyFolder()): string[] => [
  'bench.clock=realtime',
  'hardware.backend=streams',
  `hardware.directory="${directory}"`,
  'hardware.sourceStream=source',
  'hardware.strehlStream=strehl',
];

/** The tiny mirror's map, in an order of its own, and 30 modes, in files laid out as GHOST's. */
export function ownMirrorFiles(folder: string): string[] {
  const order = tiny.mirror.actuators.toReversed();
  const save = (name: string, shape: number[], values: number[]): string => {
    writeFileSync(join(folder, name), writeFits([{ header: {}, shape, data: Float32Array.from(values) }]));
    return `"${join(folder, name)}"`;
  };
  const map = save(
    'map.fits',
    [order.length, 2],
    order.flatMap((cell) => [Math.floor(cell / 9), cell % 9]),
  );
  // Actuators by modes, with piston first.
  const modes = save(
    'modes.fits',
    [order.length, 31],
    order.flatMap((cell) => [1, ...Array.from({ length: 30 }, (_, mode) => basis.commands[mode * CELLS + cell])]),
  );
  return [`mirror.actuatorFile=${map}`, `calibration.basisFile=${modes}`, 'calibration.modes=30'];
}

export async function emulate(set: string[], preset = 'demo'): Promise<Running> {
  const running = start([
    'emulate',
    '--preset',
    preset,
    '--config',
    TINY,
    '--data',
    emptyFolder(),
    '--json',
    ...set.flatMap((setting) => ['--set', setting]),
  ]);
  const { child, output, ended } = running;
  onTestFinished(async () => {
    child.kill('SIGINT');
    await ended;
  });
  await vi.waitUntil(() => output.stdout.endsWith('\n') || child.exitCode !== null, 60_000);
  if (child.exitCode !== null) throw new Error(output.stderr);
  return running;
}
