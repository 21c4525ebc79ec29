import { readFileSync, writeFileSync } from 'node:fs';
import { type Bench, serveBench, WAITING } from './bench.js';

/** Newest first. */
export const alarmsOf = ({ service }: Bench): string[] => service.context.events.alarms.map(({ message }) => message);

/** 4 KiB among its numbers, as a failing disk leaves them. */
export function zeroSome(path: string): void {
  const bytes = readFileSync(path);
  const from = Math.floor(0.6 * bytes.length);
  writeFileSync(path, bytes.fill(0, from, from + 4096));
}

export async function restarted(bench: Bench, set: string[] = []): Promise<Bench> {
  await bench.stop();
  return serveBench([WAITING, ...set], bench.data);
}
