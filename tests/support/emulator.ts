// `pclb emulate` in a process of its own, with its streams in a folder of their own.
import { onTestFinished, vi } from 'vitest';
import { emptyFolder } from './folders.js';
import { type Running, start, TINY } from './pclb.js';

/** For both ends. */
export const streamSettings = (directory = emptyFolder()): string[] => [
  'bench.clock=realtime',
  'hardware.backend=streams',
  `hardware.directory="${directory}"`,
  'hardware.sourceStream=source',
  'hardware.strehlStream=strehl',
];

export async function emulate(set: string[]): Promise<Running> {
  const running = start([
    'emulate',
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
